//! A stand-in for a chain: `clock.json`, `blocks/HEIGHT` and `miners/HOTKEY.json`.
//!
//! Its blocks come with time and with reveals, but never pass the end of the period that the operator
//! has opened.

use std::fs::{self, File};
use std::ops::Range;
use std::path::PathBuf;

use async_trait::async_trait;
use dethrone_rules::{canonical, ids};
use serde::{Deserialize, Serialize};

use super::{failed, read, write};
use crate::{BLOCK_SECONDS, Board, Commitment, Lookup, Miner, Outage, now};

const CLOCK: &str = "clock.json";
const MAX_FILE_BYTES: u64 = 64 << 10;

/// As on the chain.
const REVEALS_KEPT: usize = 10;

/// A [`Board`] that is kept as files in this local folder.
pub struct FolderBoard(pub PathBuf);

/// A [`FolderBoard`] at one moment, for a miner on another machine. Its blocks still come with time.
#[derive(Serialize, Deserialize)]
pub struct BoardView {
    clock: Clock,
    /// The hash of the open period's first block.
    hash: String,
    miners: Vec<Miner>,
}

#[derive(Serialize, Deserialize)]
struct Clock {
    period: Range<u64>,
    /// In Unix seconds.
    opened_at: u64,
    /// The least that the height can be.
    block: u64,
}

impl FolderBoard {
    /// Opens a period of blocks and moves on to its first block, whose hash is `hash`.
    ///
    /// For the period that is open already, it only sets the end.
    pub fn open(&self, period: Range<u64>, hash: &str) -> Result<(), Outage> {
        let miners = self.0.join("miners");
        fs::create_dir_all(&miners).map_err(|error| failed("create", &miners, error))?;
        let _turn = self.lock()?;
        match self.0.join(CLOCK).exists().then(|| self.clock()).transpose()? {
            Some(clock) if clock.period == period || clock.period.start > period.start => Ok(()),
            Some(clock) if clock.period.start == period.start => {
                self.save(CLOCK, &Clock { period, ..clock })
            }
            _ => {
                write(&self.0.join(format!("blocks/{}", period.start)), hash.as_bytes())?;
                self.save(CLOCK, &Clock { block: period.start, opened_at: now(), period })
            }
        }
    }

    /// The first block after the open period, and whether its time has come.
    pub fn next(&self) -> Result<(u64, bool), Outage> {
        self.clock().map(|clock| (clock.period.end, clock.by_time() >= clock.period.end))
    }

    /// The board as it now stands.
    pub fn view(&self) -> Result<BoardView, Outage> {
        let clock = self.clock()?;
        Ok(BoardView {
            hash: self.read_hash(clock.period.start)?,
            miners: self.all_miners()?,
            clock,
        })
    }

    /// Whether this hotkey has committed anything, in any letter case.
    pub fn has(&self, hotkey: &str) -> Result<bool, Outage> {
        Ok(self.hotkeys()?.iter().any(|known| known.eq_ignore_ascii_case(hotkey)))
    }

    fn all_miners(&self) -> Result<Vec<Miner>, Outage> {
        self.hotkeys()?.iter().map(|hotkey| self.miner(hotkey)).collect()
    }

    fn read_hash(&self, block: u64) -> Result<String, Outage> {
        let path = self.0.join(format!("blocks/{block}"));
        let text = fs::read_to_string(&path).map_err(|error| failed("read", &path, error))?;
        let hash = text.trim().strip_prefix("0x").filter(|digits| ids::is_hex(digits, 64));
        hash.map(|digits| format!("0x{digits}"))
            .ok_or_else(|| failed("read", &path, "it is not 0x and 64 hex digits"))
    }

    fn clock(&self) -> Result<Clock, Outage> {
        let path = self.0.join(CLOCK);
        let clock = fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        clock.map_err(|error| failed("read", &path, error))
    }

    /// Why each damaged file of a miner holds no commitment.
    pub fn damaged(&self) -> Vec<String> {
        let hotkeys = self.hotkeys().unwrap_or_default();
        hotkeys.iter().filter_map(|hotkey| self.parse(hotkey).ok()?.err()).collect()
    }

    /// Sorted.
    fn hotkeys(&self) -> Result<Vec<String>, Outage> {
        let folder = self.0.join("miners");
        let mut hotkeys = Vec::new();
        let unlisted = |error| failed("read", &folder, error);
        for file in folder.read_dir().map_err(unlisted)? {
            let name = file.map_err(unlisted)?.file_name();
            let hotkey = name.to_str().and_then(|name| name.strip_suffix(".json"));
            hotkeys.extend(hotkey.filter(|hotkey| ids::is_name(hotkey)).map(str::to_owned));
        }
        hotkeys.sort();
        Ok(hotkeys)
    }

    fn parse(&self, hotkey: &str) -> Result<Result<Miner, String>, Outage> {
        let name = format!("miners/{hotkey}.json");
        let parsed = match read(&self.0, &name, MAX_FILE_BYTES)? {
            Lookup::Found(bytes) => {
                serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
                    .map_err(|error| error.to_string())
            }
            Lookup::Absent => Ok(Miner::default()),
            Lookup::TooLarge => Err("it is too large".into()),
        };
        Ok(parsed.map_err(|cause| format!("{}: {cause}", self.0.join(name).display())))
    }

    /// A file that cannot be understood holds no commitment, so that no miner can hold up the others.
    fn miner(&self, hotkey: &str) -> Result<Miner, Outage> {
        Ok(Miner { hotkey: hotkey.into(), ..self.parse(hotkey)?.unwrap_or_default() })
    }

    fn change(&self, hotkey: &str, how: impl FnOnce(&mut Miner, &mut Clock)) -> Result<(), Outage> {
        let _turn = self.lock()?;
        let mut miner = self.miner(hotkey)?;
        let mut clock = self.clock()?;
        clock.block = clock.height();
        how(&mut miner, &mut clock);
        self.save(CLOCK, &clock)?;
        self.save(&format!("miners/{hotkey}.json"), &miner)
    }

    fn save(&self, name: &str, value: &impl Serialize) -> Result<(), Outage> {
        write(&self.0.join(name), canonical::pretty(value).unwrap_or_default().as_bytes())
    }

    fn lock(&self) -> Result<File, Outage> {
        let held = File::open(&self.0).and_then(|folder| folder.lock().map(|()| folder));
        held.map_err(|error| failed("open", &self.0, error))
    }
}

#[async_trait(?Send)]
impl Board for FolderBoard {
    async fn height(&self) -> Result<u64, Outage> {
        self.clock().map(|clock| clock.height())
    }

    async fn hash(&self, block: u64) -> Result<String, Outage> {
        self.read_hash(block)
    }

    async fn miners(&self, block: u64) -> Result<Option<Vec<Miner>>, Outage> {
        let mut miners = self.all_miners()?;
        miners.iter_mut().for_each(|miner| miner.reveals.retain(|said| said.block <= block));
        Ok(Some(miners))
    }

    async fn reveal(&self, hotkey: &str, text: &str) -> Result<(), Outage> {
        self.change(hotkey, |miner, clock| {
            miner.reveals.push(Commitment { block: clock.block, text: text.into() });
            miner.reveals.drain(..miner.reveals.len().saturating_sub(REVEALS_KEPT));
            clock.block += 1;
        })
    }

    async fn commit_plain(&self, hotkey: &str, text: &str) -> Result<(), Outage> {
        self.change(hotkey, |miner, clock| {
            miner.plain = Some(Commitment { block: clock.block, text: text.into() })
        })
    }
}

#[async_trait(?Send)]
impl Board for BoardView {
    async fn height(&self) -> Result<u64, Outage> {
        Ok(self.clock.height())
    }

    async fn hash(&self, block: u64) -> Result<String, Outage> {
        let hash = (block == self.clock.period.start).then(|| self.hash.clone());
        hash.ok_or_else(|| Outage(format!("the arena's board does not show block {block}")))
    }

    async fn miners(&self, _: u64) -> Result<Option<Vec<Miner>>, Outage> {
        Ok(Some(self.miners.clone()))
    }

    async fn reveal(&self, _: &str, _: &str) -> Result<(), Outage> {
        Err(Outage("only the operator writes to the arena's board".into()))
    }

    async fn commit_plain(&self, hotkey: &str, text: &str) -> Result<(), Outage> {
        self.reveal(hotkey, text).await
    }
}

impl Clock {
    fn by_time(&self) -> u64 {
        self.period.start.saturating_add(now().saturating_sub(self.opened_at) / BLOCK_SECONDS)
    }

    fn height(&self) -> u64 {
        self.block.max(self.by_time()).min(self.period.end.saturating_sub(1))
    }
}
