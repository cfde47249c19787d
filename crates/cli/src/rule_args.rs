//! A crown rule, as options: each is the key of the same name in an arena's `[crown]` table.

use clap::Args;
use dethrone_command::input;
use dethrone_rules::crown::{RuleName, Settings, Spend};

#[derive(Debug, Clone, Copy, Default, PartialEq, Args)]
pub struct RuleArgs {
    /// The crown rule: higher, paired, sequential, band, margin, confirmed or strict
    #[arg(long, value_parser = input::word::<RuleName>, help_heading = "The crown rule")]
    rule: Option<RuleName>,
    /// The lead that is needed
    #[arg(long, help_heading = "The crown rule")]
    margin: Option<f64>,
    /// The risk of a false crown
    #[arg(long, help_heading = "The crown rule")]
    alpha: Option<f64>,
    /// For a band, a number of standard errors in place of --alpha
    #[arg(long, help_heading = "The crown rule")]
    z: Option<f64>,
    /// The risk of giving up on a real gain
    #[arg(long, help_heading = "The crown rule")]
    beta: Option<f64>,
    /// The smallest lead that is worth catching reliably [default: it follows the noise]
    #[arg(long, help_heading = "The crown rule")]
    gain: Option<f64>,
    /// The gap in score that counts as a full win
    #[arg(long, help_heading = "The crown rule")]
    span: Option<f64>,
    /// Who shares alpha: reign, entrant or none
    #[arg(long, value_parser = input::word::<Spend>, help_heading = "The crown rule")]
    spend: Option<Spend>,
}

impl RuleArgs {
    /// These settings, for that many `rounds`.
    pub fn settings(self, rounds: Option<u32>) -> Settings {
        let Self { rule, margin, alpha, z, beta, gain, span, spend } = self;
        Settings { rule, units: rounds, margin, alpha, z, beta, gain, span, spend }
    }
}
