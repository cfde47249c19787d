//! The rank lane as a plug-in: its settings, its options and its examples.

mod commands;
mod contest;
mod open;
mod practice;
mod settings;

use std::path::Path;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use commands::Commands;
use dethrone_bundle::{Bundle, include_bundle};
use dethrone_command::settings::{CROWN_KEYS, path_line};
use dethrone_lane::{
    ArenaSettings, Arenas, DuelContest, DuelPlugin, Error, Game, LanePlugin, Options, Published,
    Reader, Referee, Rehearsal, SharedCommand, Sides, Starter, arguments,
};
use dethrone_ledger::{Shelf, Store};
use open::RankArgs;
use settings::RankSettings;

use crate::ir::Judgments;
use crate::{Contest, MAX_ENTRY_MIB, RankGame, SEASON_SHARES, entry};

/// The rank lane, to register.
pub struct RankLane;

#[derive(Args)]
struct StarterArgs {
    /// For rank, start a kit of coefficients instead of a strategy
    #[arg(long)]
    kit: bool,
}

impl LanePlugin for RankLane {
    fn name(&self) -> &'static str {
        RankGame::NAME
    }

    fn about(&self) -> &'static str {
        "Ranking code, or a kit of coefficients"
    }

    fn corpus_help(&self) -> Option<&'static str> {
        Some("a BEIR folder")
    }

    fn examples(&self) -> Sides<Bundle> {
        Sides {
            king: include_bundle!("examples/king": "strategy.py"),
            challenger: include_bundle!("examples/challenger": "strategy.py"),
        }
    }

    fn starter(&self, _: &Path, options: Options) -> Result<Starter, Error> {
        let StarterArgs { kit } = options.get()?;
        Ok(Starter {
            files: if kit { include_bundle!("examples/kit": "kit.yaml") } else { self.examples().king },
            advice: "That plays the memory benchmark. For real judgments, add --corpus with a BEIR folder.".into(),
        })
    }

    fn new_settings(&self, _: &Path, corpus: Option<&Path>) -> Result<String, Error> {
        Ok(include_str!("template.toml")
            .replace("{corpus}", &path_line("corpus", corpus, "collection")?)
            + CROWN_KEYS)
    }

    fn options(&self, command: SharedCommand) -> Vec<Arg> {
        match command {
            SharedCommand::Demo
            | SharedCommand::Duel
            | SharedCommand::Compare
            | SharedCommand::Check => arguments::<RankArgs>(),
            SharedCommand::New => arguments::<StarterArgs>(),
            _ => Vec::new(),
        }
    }

    fn subcommands(&self) -> Vec<Command> {
        dethrone_lane::subcommands::<Commands>()
    }

    fn run_subcommand(&self, matches: &ArgMatches, _: &dyn Arenas) -> Result<(), Error> {
        commands::cmd_rank(&Commands::from_arg_matches(matches).map_err(Error::bug)?)
    }
}

impl DuelPlugin for RankLane {
    fn open_rehearsal(&self, rehearsal: Rehearsal) -> Result<Box<dyn DuelContest>, Error> {
        let mut contest =
            rehearsal.options.get::<RankArgs>()?.open(rehearsal.corpus, &rehearsal.crown)?;
        contest.confinement = rehearsal.confinement;
        Ok(Box::new(contest))
    }

    fn open_arena(&self, arena: &mut ArenaSettings) -> Result<Box<dyn DuelContest>, Error> {
        let settings: RankSettings = arena.table(self.name());
        let mut contest = settings.open(arena.folder.root(), &arena.crown)?;
        contest.ships_kits = settings.ship_kits.unwrap_or(true);
        contest.arena = Some(arena.folder.clone());
        Ok(Box::new(contest))
    }

    fn open_published(&self, published: Published) -> Result<Box<dyn DuelContest>, Error> {
        Ok(Box::new(practice::follow(&published)?))
    }

    fn referee(&self, materials: &[u8], ledger: &Path) -> Result<Arc<dyn Referee>, Error> {
        let contest = Contest::from_materials(materials).map_err(Error::input)?;
        // If a season has revealed them, the audit of its record finds any that are missing or changed.
        let revealed = contest
            .judgments_sha256()
            .and_then(|hash| Store::at(ledger).get(Shelf::Materials, hash).ok());
        let judgments =
            revealed.as_deref().map(Judgments::parse).transpose().map_err(Error::input)?;
        Ok(Arc::new(RankGame { judgments, contest }))
    }

    fn reader(&self) -> Reader {
        Reader::of::<RankGame>()
    }

    fn revealed_tasks(
        &self,
        materials: &dyn Fn() -> Option<Vec<u8>>,
        ledger: &Store,
        seed: &str,
    ) -> Option<Vec<dethrone_lane::RevealedTask>> {
        crate::revealed::tasks(&Contest::from_materials(&materials()?).ok()?, ledger, seed)
    }

    fn read_to_digest(&self, path: &Path, _: Options) -> Result<Bundle, Error> {
        Ok(entry::read(path, MAX_ENTRY_MIB)?.bundle)
    }

    fn season_shares(&self) -> Option<&'static [f64]> {
        Some(&SEASON_SHARES)
    }
}
