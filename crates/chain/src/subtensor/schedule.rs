//! When a subnet's epochs start, and so when the chain reveals timelocked weights.

/// So that the round is not out before the epoch has begun.
const SAFETY_BLOCKS: u64 = 3;

/// An epoch runs after this many blocks, whatever the tempo.
const LONGEST_EPOCH: u64 = 50_400;

/// The rule by which a subnet's epochs start.
#[derive(Debug, Clone, Copy)]
pub enum Schedule {
    /// In older runtimes, an epoch starts every `tempo + 1` blocks.
    Fixed {
        /// One less than an epoch's length in blocks.
        tempo: u16,
        /// The subnet's number, which offsets its epochs from those of other subnets.
        netuid: u16,
    },
    /// In newer runtimes, the next epoch follows from the chain's record of the last.
    Stateful {
        /// An epoch's usual length in blocks.
        tempo: u16,
        /// The block of the last epoch.
        last: u64,
        /// The block of an epoch that the owner has asked for, or 0.
        pending: u64,
        /// How many blocks have passed since the last epoch that ran.
        steps: u64,
    },
}

impl Schedule {
    /// The block to aim for, with a commit that lands just after `head` and waits for `epochs`.
    pub fn reveal_block(self, head: u64, epochs: u64) -> u64 {
        let (next, length) = match self {
            Self::Fixed { tempo, netuid } => {
                let length = u64::from(tempo) + 1;
                (head + length - (head + u64::from(netuid) + 1) % length, length)
            }
            Self::Stateful { tempo, last, pending, steps } => {
                let forced = head + (LONGEST_EPOCH + 1).saturating_sub(steps);
                let asked = if pending == 0 { u64::MAX } else { pending };
                (
                    last.saturating_add(tempo.into()).min(asked).min(forced).max(head + 1),
                    tempo.into(),
                )
            }
        };
        // A commit in an epoch's first block belongs to that epoch.
        let whole_epochs = if next == head + 1 { epochs } else { epochs.saturating_sub(1) };
        next.saturating_add(whole_epochs.saturating_mul(length)).saturating_add(SAFETY_BLOCKS)
    }
}
