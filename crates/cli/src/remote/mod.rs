//! An arena as an entrant or an auditor has it: by its address.
//!
//! Nothing that comes from the address is believed until it is checked against the signed ledger, whose key is
//! remembered from the first use.

mod copy;
mod entrant;
mod epochs;
mod explain;
mod material;
mod memory;
mod rehearsal;
mod site;
mod submit;

pub use copy::{LedgerCopy, download_whole};
pub use epochs::EpochEntrant;
pub use explain::{Ending, explain};
pub use rehearsal::RehearsalArena;
pub use submit::{Sending, reseal, submit, withdraw};
