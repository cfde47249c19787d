//! The result of an epoch, in a lane that scores everyone at once and has no duels.

use serde::{Deserialize, Serialize};

use crate::entropy::Drawn;
use crate::ids::Party;
use crate::seats::{Attendance, Seating, Seats};

/// What a lane makes of one epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settlement {
    /// The epoch's number.
    pub epoch: u64,
    /// The block that dealt its tasks.
    pub beacon: Drawn,
    /// The file that lists what each miner had published.
    pub evidence_sha256: String,
    /// The file that holds every miner's reason and score.
    pub report_sha256: String,
    /// The scores of only those who make a difference to the seats, so that the index stays small.
    pub attendance: Attendance,
    /// What each of those who were present had entered.
    pub entries: Vec<Party>,
}

/// What the next epoch follows on from.
#[derive(Debug, Clone, Default)]
pub struct PreviousEpoch {
    /// The contract's rules for seats.
    pub seating: Seating,
    /// Who is seated now.
    pub seats: Seats,
    /// The last epoch that was settled, if any was.
    pub last: Option<Settlement>,
}
