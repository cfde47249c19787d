//! Fuzz targets. `fuzz/run` fuzzes them, and `cargo test` checks that each one reaches its parser.

mod agent;
mod event_log;
mod graft;
mod ledger;
mod proof;
mod room;
mod scorer;
mod upload;

pub struct Target {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Whether the input was accepted. It panics if a promise is broken.
    pub run: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 7] = [
    Target { name: "agent", seeds: agent::seeds, run: agent::run },
    Target { name: "event_log", seeds: event_log::seeds, run: event_log::run },
    Target { name: "ledger", seeds: ledger::seeds, run: ledger::run },
    Target { name: "proof", seeds: proof::seeds, run: proof::run },
    Target { name: "room", seeds: room::seeds, run: room::run },
    Target { name: "scorer", seeds: scorer::seeds, run: scorer::run },
    Target { name: "upload", seeds: upload::seeds, run: upload::run },
];

#[cfg(test)]
mod tests {
    use super::TARGETS;

    #[test]
    fn each_target_takes_a_seed_and_refuses_junk() {
        for target in TARGETS {
            assert!((target.seeds)().iter().any(|seed| (target.run)(seed)), "{}", target.name);
            assert!(!(target.run)(b"\0\0\0junk"), "{}", target.name);
        }
    }
}
