//! Made-up tasks, for a rehearsal that has no files.

use dethrone_rules::deal::Dealer;

use super::choice::question;
use super::lines::sum;
use super::{Kind, Pool, Task};

const COUNT: usize = 400;
const GOODS: [&str; 6] = ["bolts", "pears", "tiles", "stamps", "candles", "bricks"];

/// Makes up a benchmark's tasks, the same each time. It returns `None` for [`Kind::Patch`].
pub fn pool(name: &str, kind: Kind) -> Option<Pool> {
    let make = match kind {
        Kind::Number => shipment,
        Kind::Choice => multiple,
        Kind::Patch => return None,
    };
    let mut dealer = Dealer::new(&["dethrone/bench/generated/1", name]);
    let tasks =
        (0..COUNT).map(|row| make(format!("generated-{name}-{row}"), &mut dealer)).collect();
    Some(Pool {
        name: name.into(),
        origin: format!("generated {name} tasks"),
        kind,
        withheld: false,
        tasks,
    })
}

fn shipment(id: String, dealer: &mut Dealer) -> Task {
    let goods = dealer.choose(&GOODS).unwrap_or(&GOODS[0]);
    let [crates, each, lost] = [40, 90, 50].map(|span| 11 + dealer.below(span));
    let text = format!(
        "A depot takes in {crates} crates of {each} {goods} each, and {lost} of the {goods} are \
         damaged. How many {goods} are sound?"
    );
    sum(id, &text, (crates * each - lost).to_string())
}

fn multiple(id: String, dealer: &mut Dealer) -> Task {
    let divisor = 7 + dealer.below(40);
    let gold = dealer.below(4) as usize;
    let [a, b, c, d] = std::array::from_fn(|place| {
        let remainder = if place == gold { 0 } else { 1 + dealer.below(divisor - 1) };
        (divisor * (10 + dealer.below(300)) + remainder).to_string()
    });
    question(
        id,
        "QUIZ",
        &format!("Which of these is a multiple of {divisor}?"),
        [&a, &b, &c, &d],
        gold,
    )
}
