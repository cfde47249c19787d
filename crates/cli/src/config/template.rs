//! The `dethrone.toml` that `init` writes.

use dethrone_arena::ReignSettings;
use dethrone_lane::Lane;
use dethrone_protocol::Registration;

const SEATS: &str = "\n# The most paid seats that one entrant holds. Its newest champions take them, and the others' move up.\n# seats_per_entrant = 1\n";

const PRACTICE: &str = "# A public suite, collection or corpus for entrants to rehearse on. Every file in it is published. This is an example.\n\
    # practice = \"practice\"\n\n";
const DUELS: &str = "# The wait after a loss. It doubles with each loss in a row, up to an hour.\n# pause_seconds = 10\n\n\
    # Whether entrants may read their entries' prints and errors, which can quote private tasks.\n# show_prints = false\n";

/// The whole file, around the lane's `own` part.
pub fn template(lane: Lane, own: &str, registration: Registration) -> String {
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
    let has_duels = lane.duels().is_some();
    let public = format!(
        include_str!("templates/public.toml"),
        practice = if has_duels { PRACTICE } else { "" },
        registration = serde_json::json!(registration),
        entries = if has_duels { 10 } else { 200 },
        duels = if has_duels { DUELS } else { "" }
    );
    let outside = include_str!("templates/outside.toml").replace("{entropy}", entropy);
    let parts = Vec::from_iter(
        [own, &public, &shared, &outside]
            .map(str::trim)
            .into_iter()
            .filter(|part| !part.is_empty()),
    );
    format!(
        "{}lane = {:?}\n\n{}\n",
        include_str!("templates/head.toml"),
        lane.name(),
        parts.join("\n\n")
    )
}
