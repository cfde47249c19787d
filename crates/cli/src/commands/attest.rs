use std::path::PathBuf;

use clap::{Args, Subcommand};
use dethrone_attest::collateral::Collateral;
use dethrone_attest::{Approved, AttestError, Boot, Genuine, Policy, Registers};
use dethrone_command::{Error, input, terminal};
use serde::Serialize;

use crate::trust::read_policy;

/// Check hardware evidence
#[derive(Debug, Subcommand)]
#[command(after_help = "Example: dethrone attest verify quote.bin --collateral collateral.json")]
pub enum AttestCommand {
    Verify(VerifyArgs),
}

/// Check a TDX quote offline, and print what a policy would need to approve it. Exits with 1 if it fails
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone attest verify quote.bin --collateral collateral.json --event-log events.json"
)]
pub struct VerifyArgs {
    /// The quote's bytes, or their hex
    quote: PathBuf,
    /// Intel's collateral for its platform, as JSON
    #[arg(long, value_name = "FILE")]
    collateral: PathBuf,
    /// The time to check it at [default: now]
    #[arg(long, value_name = "UNIX")]
    at: Option<u64>,
    /// dstack's event log, which must replay to the quote
    #[arg(long, value_name = "FILE")]
    event_log: Option<PathBuf>,
    /// dstack's app-compose.json, which must be the one booted and leave its host no say
    #[arg(long, value_name = "FILE", requires = "event_log")]
    compose: Option<PathBuf>,
    /// Approved rooms, of which it must be one
    #[arg(long, value_name = "FILE", requires = "event_log")]
    policy: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

/// What a quote and the files that came with it show.
#[derive(Debug, Default, Serialize)]
pub struct Examination {
    pub ok: bool,
    genuine: bool,
    /// Intel's TCB status, or `NotGenuine`.
    status: String,
    advisory_ids: Vec<String>,
    /// As the quote claims them, genuine or not.
    registers: Option<Registers>,
    measurement: Option<String>,
    boot: Option<Boot>,
    /// One that would approve it. Nothing unless the rest passed.
    policy: Option<Policy>,
    errors: Vec<String>,
}

pub fn cmd_attest(AttestCommand::Verify(args): &AttestCommand) -> Result<(), Error> {
    let bytes = input::read_bytes(&args.quote, 1)?;
    let digits: Vec<_> = bytes.iter().copied().filter(|byte| byte.is_ascii_graphic()).collect();
    let quote = hex::decode(digits.strip_prefix(b"0x").unwrap_or(&digits))
        .ok()
        .filter(|_| !bytes.contains(&0))
        .unwrap_or(bytes);
    let event_log = args.event_log.as_deref().map(|path| input::read_text(path, 4)).transpose()?;
    // It is a hash's input, so not even a byte order mark is taken off.
    let compose = args.compose.as_deref().map(|path| input::read_bytes(path, 1)).transpose()?;
    let compose = compose.as_deref().map(String::from_utf8_lossy);
    let at = args.at.unwrap_or_else(dethrone_room::now);
    let mut found = Examination::of(
        &quote,
        &input::read_json(&args.collateral, 4)?,
        at,
        event_log.as_deref(),
        compose.as_deref(),
    );
    if let Some(((policy, _), event_log)) =
        args.policy.as_deref().map(read_policy).transpose()?.zip(event_log)
        && let Some(registers) = found.registers.clone().filter(|_| found.boot.is_some())
    {
        found.passed(policy.check_boot(&registers, &event_log));
    }
    if args.json {
        terminal::print_json(&found)?
    } else {
        terminal::print(&found.render()?)?
    }
    if found.ok { Ok(()) } else { Err(Error::SaidNo) }
}

impl Examination {
    pub fn of(
        quote: &[u8],
        collateral: &Collateral,
        at: u64,
        event_log: Option<&str>,
        compose: Option<&str>,
    ) -> Self {
        let registers = Registers::claimed(quote);
        let measurement = registers.as_ref().map(Registers::measurement);
        let mut found = Self {
            ok: true,
            status: "NotGenuine".into(),
            registers: registers.clone(),
            measurement,
            ..Self::default()
        };
        if let Some(genuine) = found.passed(Genuine::verify(quote, collateral, at)) {
            (found.genuine, found.status, found.advisory_ids) =
                (true, genuine.status().into(), genuine.advisory_ids().into());
            found.passed(genuine.accepted());
        }
        if let Some((registers, event_log)) = registers.zip(event_log)
            && let Some(boot) = found.passed(Boot::replay(event_log, &registers))
        {
            compose.and_then(|text| found.passed(boot.check_compose(text)));
            found.policy = found.ok.then(|| Policy {
                approved: vec![Approved::of(&registers, &boot)],
                ..Policy::default()
            });
            found.boot = Some(boot);
        }
        found
    }

    /// As TOML, so that it can be saved as a policy.
    pub fn render(&self) -> Result<String, Error> {
        let advisories =
            if self.advisory_ids.is_empty() { "none".into() } else { self.advisory_ids.join(", ") };
        let mut lines = vec![format!(
            "{}. TCB status: {}. Advisories: {advisories}.",
            if self.ok { "PASSED" } else { "FAILED" },
            self.status
        )];
        lines.extend(self.errors.iter().map(|error| terminal::one_line(error, 600)));
        lines.extend(
            self.measurement
                .iter()
                .map(|measurement| format!("Its host gives its measurement as {measurement}.")),
        );
        lines.extend(self.ok.then(|| match self.policy {
            Some(_) => "To approve it, compare these with your own build, and save this text as a policy.".into(),
            None => "Give --event-log to see what a policy would need.".into(),
        }));
        let policy = self
            .policy
            .as_ref()
            .map(toml::to_string)
            .transpose()
            .map_err(Error::bug)?
            .unwrap_or_default();
        Ok(lines.iter().map(|line| format!("# {line}\n")).collect::<String>() + &policy)
    }

    fn passed<T>(&mut self, checked: Result<T, AttestError>) -> Option<T> {
        self.ok &= checked.is_ok();
        checked.map_err(|error| self.errors.push(error.to_string())).ok()
    }
}
