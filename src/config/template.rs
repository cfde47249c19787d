//! The `dethrone.toml` that `init` writes.

use dethrone_rank::SEASON_SHARES;

use crate::lanes::LaneName;

pub fn template(lane: LaneName) -> String {
    let (own, shared) = match (lane, include_str!("templates/shared.toml")) {
        (LaneName::Search, shared) => (include_str!("templates/search.toml"), shared.into()),
        (LaneName::Units, shared) => (include_str!("templates/units.toml"), shared.into()),
        (LaneName::Bench, _) => (include_str!("templates/bench.toml"), String::new()),
        (LaneName::Rank, shared) => {
            let shared = shared.replace("[0.4, 0.3, 0.2, 0.1]", &format!("{SEASON_SHARES:?}"));
            (
                include_str!("templates/rank.toml"),
                shared.replace(
                    "The champions' shares, newest first",
                    "A season's shares, from first place down",
                ),
            )
        }
    };
    // An epoch is dealt from its own board.
    let outside = include_str!("templates/outside.toml").split_inclusive('\n');
    let outside = String::from_iter(
        outside.filter(|line| lane != LaneName::Bench || !line.contains("drand")),
    );
    [include_str!("templates/head.toml"), own, &shared, &outside].concat()
}
