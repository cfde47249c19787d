use clap::Args;
use dethrone_command::{Error, runtime, terminal};
use dethrone_net::BaseUrl;
use serde_json::json;

use crate::commands::attest::Examination;
use crate::trust::{TrustArgs, room_error};

/// Print a room's sealing key, and a policy that would approve it. Given a policy, check the room against that
#[derive(Debug, Args)]
#[command(after_help = "Example: dethrone room inspect https://room.example > rooms.toml")]
pub struct InspectArgs {
    url: BaseUrl,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn cmd_inspect(args: &InspectArgs) -> Result<(), Error> {
    let url = &args.url;
    let trust = &args.trust;
    let client = dethrone_command::client(&[&args.url])?;
    let is_judged = trust.policy.is_some() || trust.policy()?.0 != Default::default();
    let (room, found) = runtime::until_interrupted(async {
        if is_judged {
            trust.identify(&client, url).await?;
        }
        let (room, _) = dethrone_room::introduce(&client, url)
            .await
            .map_err(|error| room_error(url, &error))?;
        if room.quoted.is_development() {
            return Ok((room, None));
        }
        let quoted = &room.quoted;
        let collateral = trust.collateral.source(None)?.get(&room.quoted.quote).await?;
        let compose = Some(quoted.app_compose.as_deref().unwrap_or_default());
        let found = Examination::of(
            &quoted.quote,
            &collateral,
            dethrone_room::now(),
            Some(&quoted.event_log),
            compose,
        );
        Ok((room, Some(found)))
    })?;
    if args.json {
        let document = json!({
            "trusted": is_judged,
            "sealing_key": room.pubkey,
            "policy_hash": room.policy_hash,
            "hardware": found,
            "app_compose": room.quoted.app_compose,
        });
        terminal::print_json(&document)?;
    } else {
        let hash = terminal::one_line(room.policy_hash.as_deref().unwrap_or("not given"), 64);
        let hardware = found.as_ref().map_or(
            Ok("# It is a development room, which proves nothing.\n".into()),
            Examination::render,
        )?;
        terminal::print(&format!(
            "# sealing_key = \"{}\"\n# It says that its policy hash is {hash}.\n{hardware}",
            room.pubkey
        ))?;
    }
    if is_judged || found.is_none_or(|found| found.ok) { Ok(()) } else { Err(Error::SaidNo) }
}
