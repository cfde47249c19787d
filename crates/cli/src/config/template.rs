//! The `dethrone.toml` that `init` writes.

use dethrone_arena::ReignSettings;
use dethrone_lane::Lane;

const SEATS: &str = "\n# The most paid seats that one entrant holds.\n# seats_per_entrant = 1\n";

/// The whole file, around the lane's `own` part.
pub fn template(lane: Lane, own: &str) -> String {
    let (shared, entropy) = match lane {
        Lane::Duels(plugin) => {
            let (whose, shares) = match plugin.season_shares() {
                Some(shares) => ("A season's shares, from first place down", shares),
                None => ("The champions' shares, newest first", ReignSettings::USUAL_SPLIT),
            };
            let shared = format!(
                include_str!("templates/shared.toml"),
                whose_shares = whose,
                seats = if plugin.season_shares().is_some() { "" } else { SEATS },
                shares = format!("{shares:?}")
            );
            (shared, include_str!("templates/entropy.toml"))
        }
        // It has no queue, and an epoch is dealt from its own board.
        Lane::Epochs(_) => (String::new(), ""),
    };
    let outside = include_str!("templates/outside.toml").replace("{entropy}", entropy);
    format!(
        "{}lane = {:?}\n\n{own}{shared}{outside}",
        include_str!("templates/head.toml"),
        lane.name()
    )
}
