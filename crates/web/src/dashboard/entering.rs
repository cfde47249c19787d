//! How to enter, as steps that someone who has only the site can follow.

use dethrone_lane::{DuelPlugin, Lane};
use dethrone_net::BaseUrl;
use dethrone_protocol::{Contract, Registration};

use super::Site;

/// What to do, and the commands that do it.
type Step = (String, String);

/// The steps for this contract. `address` is the site's own, if it is known.
pub fn steps(site: &Site, contract: Option<&Contract>, address: Option<&str>) -> Vec<Step> {
    let Some((contract, lane)) =
        contract.and_then(|contract| Some((contract, site.lanes.find(&contract.lane)?)))
    else {
        return vec![step("This ledger does not say. Ask its operator.", "")];
    };
    let is_plain = |url: &&str| {
        url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/._-~%".contains(&byte))
    };
    let address = address.filter(is_plain);
    if let (Lane::Epochs(lane), None) = (lane, contract.inbox) {
        return installing(contract)
            .chain(lane.guide().steps.iter().map(|(text, command)| step(text, command)))
            .collect();
    }
    let unknown =
        address.is_none().then(|| step("In what follows, URL is the address of this site.", ""));
    let address = address.unwrap_or("URL");
    let start = step("Start an entry.", &format!("dethrone new my-entry --arena {address}"));
    installing(contract)
        .chain(unknown)
        .chain([start])
        .chain(next_steps(contract, lane, "my-entry", address))
        .collect()
}

/// The steps that rehearse and send the folder `entry`, to the arena at `address`. Both are as a shell needs them.
pub fn next_steps(contract: &Contract, lane: Lane, entry: &str, address: &str) -> Vec<Step> {
    let arena = format!("--arena {address}");
    let rehearsal = match lane {
        Lane::Epochs(lane) => {
            let command = lane.guide().rehearse.replace("my-entry", entry);
            vec![step("Rehearse it. Nothing is sent.", &format!("dethrone {command} {arena}"))]
        }
        Lane::Duels(lane) => rehearsal(contract, lane, entry, &arena),
    };
    let is_exposed = address.parse::<BaseUrl>().is_ok_and(|url| !url.keeps_secrets());
    let arena = if is_exposed { format!("{arena} --allow-http") } else { arena };
    [rehearsal, sending(contract, entry, &arena)].concat()
}

/// The steps that install dethrone, and any packages that entries use.
fn installing(contract: &Contract) -> impl Iterator<Item = Step> {
    let version = env!("CARGO_PKG_VERSION");
    let dethrone = match &contract.about.install {
        Some(command) => {
            step(&format!("Install dethrone {version} or later. It needs python3."), command)
        }
        None => step(
            &format!(
                "Install dethrone {version} or later, from a wheel or from its source, which the operator can point you to. It needs python3."
            ),
            "uv tool install dethrone-*.whl     # from a wheel\ncargo install --locked --path .    # or in its source, with Rust",
        ),
    };
    let packages = contract.labels.get("packages").map(|names| {
        step(&format!("Install for your python3 what entries may import: {names}."), "")
    });
    [dethrone].into_iter().chain(packages)
}

fn rehearsal(contract: &Contract, lane: &dyn DuelPlugin, entry: &str, arena: &str) -> Vec<Step> {
    let mut steps = vec![match &contract.about.practice {
        None => step(
            "This contest publishes nothing to rehearse on. You can still have your entry screened.",
            &format!("dethrone check {entry} {arena}"),
        ),
        Some(practice) => {
            let runs_code = lane.is_practice_unconfined() && !practice.material.files.is_empty();
            let (warning, consent) = match runs_code {
                true => (
                    " The practice evaluator is the operator's code, and runs outside the sandbox, so read it first.",
                    " --trust-evaluator",
                ),
                false => ("", ""),
            };
            step(
                &format!("Rehearse against the King until you win.{warning}"),
                &format!(
                    "dethrone compare {entry} {arena} --out result{consent}\ndethrone explain result\ndethrone check {entry} {arena}"
                ),
            )
        }
    }];
    steps.extend(lane.room_credentials().filter(|_| contract.rooms().is_some()).map(|credentials| {
        step(
            "Ask the operator for a room's address, download contract.json from the site's rules page, and seal your keys to the finished entry.",
            &format!(
                "dethrone seal --room ROOM-URL --policy contract.json --bundle {entry} \\\n  --providers {} --credential-profile {}",
                credentials.providers.join(","),
                credentials.profile
            ),
        )
    }));
    steps
}

fn sending(contract: &Contract, entry: &str, arena: &str) -> Vec<Step> {
    let Some(terms) = contract.inbox else {
        return vec![match contract.subnet {
            Some(subnet) => step(
                "Upload the folder to the Hugging Face Hub as a model, and commit to it with your hotkey.",
                &format!(
                    "dethrone commit OWNER/NAME@REVISION --network {} --netuid {} --hotkey-file FILE",
                    format!("{:?}", subnet.network).to_lowercase(),
                    subnet.netuid
                ),
            ),
            None => step("Send the folder to the operator, who queues it.", ""),
        }];
    };
    let (text, invitation) = match terms.registration {
        Registration::Invite => (
            "Ask the operator for an invitation, which you need only the first time, and enter.",
            " --invite CODE",
        ),
        Registration::Open => ("Choose a name, and enter.", ""),
        Registration::Closed => {
            ("Enter under the name that you have. This contest takes no new entrants.", "")
        }
    };
    vec![
        step(
            text,
            &format!("dethrone submit {entry} --entrant YOUR-NAME {arena}{invitation} --wait"),
        ),
        step(
            "See what became of it, and where it failed if it did.",
            &format!("dethrone explain {arena}"),
        ),
    ]
}

fn step(text: &str, commands: &str) -> Step {
    (text.into(), commands.into())
}
