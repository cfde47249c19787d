//! Rehearsing for an arena, on its own practice material and under its own rule.

use std::path::{Path, PathBuf};

use clap::Args;
use dethrone_command::terminal::{self, shell_word};
use dethrone_command::{ArenaPlace, ConfinementArgs, Error};
use dethrone_lane::{
    DuelContest, DuelPlugin, Lane, Options, PracticeCopy, Published, Registry, SharedCommand,
};
use dethrone_ledger::Shelf;
use dethrone_protocol::{Practice, Submission};

use super::{LedgerCopy, memory};
use crate::command_line::Context;
use crate::rehearsal::Conditions;

/// The arena that a rehearsal is for, if it is for one.
#[derive(Debug, Clone, Args)]
pub struct RehearsalArena {
    /// Rehearse for this arena: against its King, on its practice material, and under its rule and limits
    #[arg(long, value_name = "URL|DIR", conflicts_with = "corpus")]
    pub arena: Option<ArenaPlace>,

    /// Agree to run the arena's practice evaluator, which is its operator's code and is not confined
    #[arg(long, requires = "arena")]
    trust_evaluator: bool,
}

/// An arena's contest, opened on this machine.
pub struct ArenaRehearsal {
    pub copy: LedgerCopy,
    pub contest: Box<dyn DuelContest>,
    /// Whether the contest can be played, and not only screened for.
    pub has_practice: bool,
}

impl RehearsalArena {
    /// Opens the arena's contest for `command`, if an arena is given. Unless it `plays`, no material is fetched.
    pub fn open(
        &self,
        context: Context,
        command: SharedCommand,
        confinement: ConfinementArgs,
        plays: bool,
    ) -> Result<Option<ArenaRehearsal>, Error> {
        let Some(place) = &self.arena else { return Ok(None) };
        let copy = LedgerCopy::open(place)?;
        let lane = context.arenas_lane(&copy.contract()?.lane, command)?.require_duels()?;
        let practice = copy.contract()?.about.practice.as_ref().filter(|_| plays);
        let path =
            practice.map(|practice| self.fetch(&copy, lane, practice)).transpose()?.flatten();
        let practice = practice
            .map(|practice| PracticeCopy { path: path.as_deref(), settings: &practice.settings });
        let contest =
            copy.open_contest(lane, practice, Some(context.options(command)), confinement)?;
        Ok(Some(ArenaRehearsal { has_practice: practice.is_some(), copy, contest }))
    }

    /// The folder or the one file of the practice material, unless that is built in.
    fn fetch(
        &self,
        copy: &LedgerCopy,
        lane: &dyn DuelPlugin,
        practice: &Practice,
    ) -> Result<Option<PathBuf>, Error> {
        let files = &practice.material.files;
        if files.is_empty() {
            return Ok(None);
        }
        let (folder, hash) = copy.cached_folder(&practice.material)?;
        if lane.is_practice_unconfined() && !memory::has_consent(&hash, self.trust_evaluator)? {
            return Err(Error::input(format!(
                "this arena's practice evaluator is its operator's code. It would run outside the sandbox, with access to all your files. \
                 Read it in {}, and if you agree add --trust-evaluator. You are asked again if it changes",
                shell_word(&folder)
            )));
        }
        Ok(Some(if let [only] = &files[..] { folder.join(&only.name) } else { folder }))
    }
}

impl ArenaRehearsal {
    /// The same, if there is something to play on.
    pub fn playable(self) -> Result<Self, Error> {
        if self.has_practice { Ok(self) } else { Err(Error::input(self.lacks_practice())) }
    }

    /// Says that there is nothing to play on.
    pub fn lacks_practice(&self) -> String {
        let contact =
            self.copy.contract().ok().and_then(|contract| contract.about.contact.as_ref());
        let whom = contact
            .map_or(String::new(), |contact| format!(", at {}", terminal::one_line(contact, 200)));
        format!(
            "this arena publishes no practice material, so its contest cannot be played here. Ask its operator{whom}"
        )
    }

    /// The folder of the King's files and the King's name, if there is a King whose files are public.
    pub fn king(&self) -> Result<Option<(PathBuf, &str)>, Error> {
        self.copy
            .published_king()
            .map(|king| Ok((self.copy.cached_entry(king)?, &*king.party.entrant)))
            .transpose()
    }

    /// Whom to play: the King, or else `entry` itself.
    pub fn rival(&self, entry: &Path) -> Result<(PathBuf, String), Error> {
        let Some((folder, name)) = self.king()? else {
            let why = match self.copy.state.king() {
                Some(_) => "The King's files are private until the season closes.",
                None => "The throne is empty, so the first entry that runs takes it.",
            };
            terminal::note(&format!("{why} Your first entry stands in for the King here."));
            return Ok((entry.into(), format!("{} (as the King)", entry.display())));
        };
        terminal::note(&format!(
            "Playing against the King, {name}, on the arena's practice material."
        ));
        Ok((folder, format!("{name} (the King)")))
    }

    /// The rule and the try that an entry would meet now.
    pub fn conditions(&self) -> Conditions {
        let entrant = self.copy.origin.as_ref().and_then(|(_, known)| known.entrant.as_deref());
        let rule = self.contest.rule();
        Conditions {
            rule,
            attempt: self.copy.state.next_try(&rule, entrant.unwrap_or_default()),
            exposed: Default::default(),
        }
    }
}

impl LedgerCopy {
    /// The King, if the ledger has its files.
    pub fn published_king(&self) -> Option<&Submission> {
        self.state
            .reign
            .king()
            .filter(|king| self.state.is_published(king))
            .map(|king| &king.submission)
    }

    /// The lane that its contract names.
    pub fn lane(&self, lanes: Registry) -> Result<Lane, Error> {
        lanes.named(&self.contract()?.lane)
    }

    /// Its contest of duels, as the contract publishes it.
    pub fn open_contest(
        &self,
        lane: &dyn DuelPlugin,
        practice: Option<PracticeCopy>,
        options: Option<Options>,
        confinement: ConfinementArgs,
    ) -> Result<Box<dyn DuelContest>, Error> {
        let contract = self.contract()?;
        let terms = contract.duels().ok_or_else(|| Error::input("this arena has no duels"))?;
        let materials = &self.fetch(Shelf::Materials, &contract.materials_sha256)?;
        lane.open_published(Published {
            materials,
            rule: terms.crown,
            has_rooms: terms.rooms.is_some(),
            practice,
            options,
            confinement,
        })
    }
}
