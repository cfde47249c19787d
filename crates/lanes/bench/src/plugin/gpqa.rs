//! The option by which a miner or an auditor supplies the questions that a ledger withholds.

use std::path::PathBuf;

use clap::Args;
use dethrone_command::Error;

use super::settings::read;
use crate::Contest;
use crate::benchmark::Gpqa;

#[derive(Debug, Default, Args)]
pub struct GpqaArgs {
    /// Your own copy of GPQA, for a bench contest that has it. A ledger holds only hashes of its questions
    #[arg(long, value_name = "FILE")]
    gpqa: Option<PathBuf>,
}

impl GpqaArgs {
    /// Gives `contest` the questions that it lacks, if the file is given.
    pub fn restore(&self, contest: &mut Contest) -> Result<(), Error> {
        let Some(path) = self.gpqa.as_ref().filter(|_| contest.lacking().is_some()) else {
            return Ok(());
        };
        contest.restore(&read(&Gpqa, path)?).map_err(|problem| Error::in_file(path, problem))
    }
}
