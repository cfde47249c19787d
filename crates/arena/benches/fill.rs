//! Adds entries and withdrawals to an arena, and prints what one record cost.
//!
//! cargo bench -p dethrone-arena --bench fill -- /ABSOLUTE/ARENA RECORDS

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use dethrone_arena::{Arena, Offer};
use dethrone_bundle::Bundle;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, root, records, ..] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give ARENA and RECORDS".into());
    };
    let (arena, records) = (Arena::open(Path::new(root))?, records.parse::<u32>()?);
    let (first, start) = (arena.status()?.records, Instant::now());
    for number in 0..records / 2 {
        let entrant = format!("entrant-{first}-{number}");
        let bundle = Bundle::from_iter([("agent.py", &*entrant)]);
        arena.submit(Offer::plain(&entrant, bundle.clone(), bundle.digest()), |_| Vec::new())?;
        arena.withdraw(&entrant, "a benchmark", None)?;
    }
    println!("from record {first}: {:.2?} a record", start.elapsed() / records);
    Ok(())
}
