mod keys;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_attest::seal::{Profile, check_provider};
use dethrone_bundle::{ArchiveLimits, Bundle, Folder, SEAL};
use dethrone_command::{Error, runtime, terminal};
use dethrone_ledger::{SigningKey, durable};
use dethrone_net::BaseUrl;

use crate::seal_note;
use crate::trust::{TrustArgs, parse_url, room_error};

/// Encrypt your provider keys to a verified room, for these exact files only
#[derive(Debug, Args)]
#[command(
    after_help = "Example: dethrone seal --room https://room.example --policy contract.json --bundle my-agent \\\n  \
    --providers scrapingdog,apify,openai,chutes --credential-profile sn22-miner-funded-v1 --key-env openai=OPENAI_API_KEY"
)]
pub struct SealArgs {
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    room: BaseUrl,
    /// The finished entry. Any later edit voids the seal
    #[arg(long, value_name = "DIR")]
    bundle: PathBuf,
    /// Seal one key, in version 1
    #[arg(long, value_name = "ID", required_unless_present = "providers", conflicts_with_all = ["providers", "credential_profile"])]
    provider: Option<String>,
    /// Seal a key for each, in version 2
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "credential_profile")]
    providers: Vec<String>,
    #[arg(long, value_name = "NAME")]
    credential_profile: Option<String>,
    /// The variable that holds a key. A key with no source is asked for
    #[arg(long, value_name = "[ID=]VAR")]
    key_env: Vec<String>,
    /// A file that holds a key, which only you can read
    #[arg(long, value_name = "[ID=]PATH")]
    key_file: Vec<String>,
    /// [default: sealed_inference_key in the bundle]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Your own signing key, made if it is missing. It lets you, and nobody else, reseal the entry later
    #[arg(long, value_name = "FILE")]
    owner_key: Option<PathBuf>,
    /// Do not check the room. Whoever answers at its address can then read your keys
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn cmd_seal(args: &SealArgs) -> Result<(), Error> {
    if !args.no_verify {
        args.trust.require_some()?;
    }
    let ((profile, providers), (bundle, _)) = (args.profile()?, Folder::to_seal(&args.bundle)?);
    let out = args.out.clone().unwrap_or_else(|| args.bundle.join(SEAL));
    args.check_outside(&out, true)?;
    args.owner_key.iter().try_for_each(|path| args.check_outside(path, false))?;
    let keys =
        keys::gather(&providers, args.provider.is_some(), &args.key_env, &args.key_file, |path| {
            args.check_outside(path, false)
        })?;
    profile.check(&keys)?;
    args.check_size(&bundle, 0)?;
    let owner = args.owner_key.as_deref().map(owner_key).transpose()?;

    let client = dethrone_command::client(&[&args.room])?;
    let (room_key, room) = runtime::until_interrupted(async {
        if !args.no_verify {
            let room = args.trust.identify(&client, &args.room).await?;
            if let Some(Profile::Named { name, providers }) =
                room.credentials.filter(|wanted| *wanted != profile)
            {
                let providers = Vec::from_iter(providers).join(",");
                return Err(Error::input(format!(
                    "this room opens only seals made with --providers {providers} --credential-profile {name}"
                )));
            }
            return Ok((room.sealing_key, room.platform.label()));
        }
        terminal::note(
            "warning: the room is not verified. Whoever answers at its address can read these keys",
        );
        let (room, _) = dethrone_room::introduce(&client, &args.room)
            .await
            .map_err(|error| room_error(&args.room, &error))?;
        Ok((room.pubkey, "an unverified room"))
    })?;
    let digest = bundle.digest();
    let seal = room_key.seal(&profile, &keys, &digest)?;
    args.check_size(&bundle, seal.len())?;
    durable::write_private(&out, seal.as_bytes()).map_err(|error| Error::in_file(&out, error))?;
    if let Err(error) = seal_note::write(&bundle, seal.as_bytes()) {
        let cause = error;
        terminal::note(&format!(
            "warning: `check --official` will not notice an edit, since no note was kept: {cause}"
        ));
    }
    let ownership = owner.map_or(String::new(), |owner| {
        let proof = dethrone_protocol::reseal_proof(&owner, &digest, &seal, &room_key);
        format!("  owner     {}\n  proof     {proof}\nGive the owner with a new entry, or the proof with a reseal.\n", owner.public())
    });
    terminal::print(&format!(
        "Sealed {} key(s) in {}, to {room}.\n  digest    {digest}\n  room key  {room_key}\n{ownership}",
        keys.len(),
        out.display()
    ))
}

impl SealArgs {
    fn profile(&self) -> Result<(Profile, Vec<String>), Error> {
        let providers: Vec<_> =
            self.provider.iter().chain(&self.providers).map(|id| id.trim().to_owned()).collect();
        providers.iter().try_for_each(|id| check_provider(id))?;
        let set: BTreeSet<_> = providers.iter().cloned().collect();
        if set.len() < providers.len() {
            return Err(Error::input("--providers names one provider twice"));
        }
        match self.credential_profile.as_deref().map(str::trim) {
            Some("") => Err(Error::input("--credential-profile is blank")),
            Some(name) => Ok((Profile::Named { name: name.into(), providers: set }, providers)),
            None => Ok((Profile::Single, providers)),
        }
    }

    /// Any other file in the bundle changes its digest, and is published with it.
    fn check_outside(&self, path: &Path, may_be_the_seal: bool) -> Result<(), Error> {
        let bundle = self.bundle.canonicalize()?;
        let absolute = std::path::absolute(path)?;
        let is_out = |out: &PathBuf| {
            std::path::absolute(out).is_ok_and(|out| out == absolute)
                || out
                    .canonicalize()
                    .is_ok_and(|out| path.canonicalize().is_ok_and(|path| path == out))
        };
        if !may_be_the_seal && self.out.iter().any(is_out) {
            return Err(Error::in_file(path, "--out would write over this key"));
        }
        let folder = absolute
            .ancestors()
            .skip(1)
            .find_map(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        let is_the_seal = may_be_the_seal
            && absolute.parent().and_then(|parent| parent.canonicalize().ok()).as_ref()
                == Some(&bundle)
            && absolute.ends_with(SEAL);
        if folder.starts_with(&bundle) && !is_the_seal {
            return Err(Error::in_file(
                path,
                format!("only {SEAL} may be inside the bundle. Put this outside it"),
            ));
        }
        Ok(())
    }

    fn check_size(&self, bundle: &Bundle, seal_bytes: usize) -> Result<(), Error> {
        let ArchiveLimits { files, bytes } = ArchiveLimits::SCREENED;
        let size = bundle.files().map(|(_, content)| content.len()).sum::<usize>() + seal_bytes;
        if !(1..files).contains(&bundle.files().count()) || size as u64 > bytes {
            return Err(Error::in_file(
                &self.bundle,
                format!(
                    "a room takes 2 to {files} files and up to {bytes} bytes, the seal included"
                ),
            ));
        }
        Ok(())
    }
}

fn owner_key(path: &Path) -> Result<SigningKey, Error> {
    if !path.exists() {
        let text = format!("{}\n", SigningKey::generate()?.expose());
        durable::write_private(path, text.as_bytes())
            .map_err(|error| Error::in_file(path, error))?;
    }
    keys::read_private(path)?.parse().map_err(|error| Error::in_file(path, error))
}
