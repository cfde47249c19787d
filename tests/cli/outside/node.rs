//! A subtensor node on loopback, with the real metadata. Its SCALE is written out by hand, so that it
//! shares no encoder with the product.
//!
//! It has each hotkey's single slot, reveals, rate limits and nonces. Only one real round of drand is
//! at hand, so its clock is bent to make that the right one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::routing::any;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use twox_hash::XxHash64;

use super::metadata;
use crate::support::in_repository;

pub const NETUID: u16 = 22;
pub const ROUND: u64 = 33_187_201;
pub const OWNER: Account = [0xaa; 32];

const FIRST_BLOCK: u64 = 1100;
const EPOCH_BLOCKS: u64 = 361;
const RATE_LIMIT: u64 = 100;

/// Of the errors of `SubtensorModule`.
const NO_PERMIT: u8 = 15;
const TOO_FAST: u8 = 28;

pub type Account = [u8; 32];
pub type Weights = Vec<(u16, u16)>;

#[derive(Clone, Default)]
pub struct State {
    pub keys: Vec<Account>,
    pub weights: Weights,
    pub direct: bool,
    last_update: u64,
    /// Each with its block, and its one encoded field.
    slots: BTreeMap<Account, (u64, Vec<u8>)>,
    reveals: BTreeMap<Account, Vec<(Vec<u8>, u64)>>,
    /// Each with the block that opens it, and its hotkey unless it holds weights.
    locked: Vec<(u64, Option<Account>, Vec<u8>)>,
    nonces: BTreeMap<Account, u32>,
    extrinsic: Option<(String, Option<u8>)>,
}

#[derive(Default)]
pub struct Chain {
    /// From the first block on.
    pub blocks: Vec<State>,
    /// How many blocks pass each time that the finalized one is asked for.
    pub pace: u64,
    /// With it, a commitment that is locked for this many blocks has the right round. Without it, weights do.
    pub delay: Option<u64>,
    pub block_milliseconds: u64,
    /// With it, commit burn is on, and these are the paid commitments.
    pub paid: Option<BTreeMap<Account, String>>,
    /// The other hotkeys of the owner's coldkey.
    pub owned: Vec<Account>,
    pub is_down: bool,
    pub drops_every: u64,
    pub rejects_next: bool,
    pub loses_reveals: bool,
    pub hides_keys: bool,
    pub transactions: usize,
    requests: u64,
    /// By SS58 address.
    pub accounts: BTreeMap<String, Account>,
}

pub struct FakeNode {
    pub url: String,
    chain: Arc<Mutex<Chain>>,
    _runtime: Runtime,
}

impl FakeNode {
    pub fn new(accounts: Vec<(String, Account)>) -> Self {
        let keys =
            [OWNER].into_iter().chain(accounts.iter().map(|(_, account)| *account)).collect();
        let chain = Chain {
            blocks: vec![State { keys, ..State::default() }],
            accounts: accounts.into_iter().collect(),
            block_milliseconds: 12_000,
            ..Chain::default()
        };
        let (runtime, chain) = (Runtime::new().unwrap(), Arc::new(Mutex::new(chain)));
        let (listener, served) = (
            runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap(),
            chain.clone(),
        );
        let url = format!("ws://{}", listener.local_addr().unwrap());
        let upgrade = async move |upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(|socket| converse(socket, served))
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(any(upgrade))).into_future());
        Self { url, chain, _runtime: runtime }
    }

    pub fn chain(&self) -> MutexGuard<'_, Chain> {
        self.chain.lock().unwrap()
    }
}

async fn converse(mut socket: WebSocket, chain: Arc<Mutex<Chain>>) {
    while let Some(Ok(message)) = socket.recv().await {
        let Ok(request) = serde_json::from_slice(&message.into_data()) else { continue };
        let Some(replies) = chain.lock().unwrap().serve(&request) else { return };
        for reply in replies {
            let _ = socket.send(Message::text(reply.to_string())).await;
        }
    }
}

impl Chain {
    pub fn height(&self) -> u64 {
        FIRST_BLOCK + self.blocks.len() as u64 - 1
    }

    pub fn now(&mut self) -> &mut State {
        self.blocks.last_mut().unwrap()
    }

    pub fn advance(&mut self, blocks: u64) {
        for _ in 0..blocks {
            let (mut state, block) =
                (State { extrinsic: None, ..self.now().clone() }, self.height() + 1);
            let due = Vec::from_iter(state.locked.extract_if(.., |(opens, ..)| *opens == block));
            for (_, hotkey, ciphertext) in due {
                hotkey.iter().for_each(|hotkey| _ = state.slots.remove(hotkey));
                match (hotkey, unlock(&ciphertext).filter(|_| !self.loses_reveals)) {
                    (Some(hotkey), Some(plaintext)) => {
                        state.reveals.entry(hotkey).or_default().push((plaintext, block))
                    }
                    (None, Some(plaintext)) => state.weights = weights(&mut &plaintext[33..]),
                    (_, None) => {}
                }
            }
            self.blocks.push(state);
        }
    }

    /// Where weights that are committed in the block after `head` are revealed.
    pub fn reveal_block(head: u64) -> u64 {
        let shift = u64::from(NETUID) + 1;
        ((head + 1 + shift) / EPOCH_BLOCKS + 1) * EPOCH_BLOCKS - shift + 3
    }

    /// Nothing drops the connection. What was asked is then done all the same.
    fn serve(&mut self, request: &Value) -> Option<Vec<Value>> {
        self.requests += 1;
        let (method, mut notices) =
            (request["method"].as_str().filter(|_| !self.is_down)?, Vec::new());
        let mut reply = json!({"jsonrpc": "2.0", "id": request["id"]});
        match self.answer(method, &request["params"]) {
            Ok(result) => reply["result"] = result,
            Err(message) => reply["error"] = json!({"code": 1010, "message": message}),
        }
        if method == "author_submitAndWatchExtrinsic" && reply["error"].is_null() {
            let notice = |status| json!({"jsonrpc": "2.0", "method": "author_extrinsicUpdate", "params": {"subscription": "s", "result": status}});
            notices = [
                json!("ready"),
                json!({"inBlock": hash(self.height())}),
                json!({"finalized": hash(self.height())}),
            ]
            .map(notice)
            .into();
        }
        (!self.requests.is_multiple_of(self.drops_every))
            .then(|| [reply].into_iter().chain(notices).collect())
    }

    fn answer(&mut self, method: &str, params: &Value) -> Result<Value, &'static str> {
        let number = |hash: &Value| u64::from_str_radix(&hash.as_str().unwrap()[50..], 16).unwrap();
        let hex = |bytes: &[u8]| format!("0x{}", hex::encode(bytes));
        let read = |key: &Value| {
            self.storage(&bytes(key), number(&params[1]))
                .map(|value| json!(value.map(|value| hex(&value))))
        };
        Ok(match method {
            "system_health" => json!({"peers": 9, "isSyncing": false}),
            "chain_getFinalizedHead" => {
                self.advance(self.pace);
                hash(self.height())
            }
            "chain_getBlockHash" => json!(
                Some(params[0].as_u64().unwrap_or(self.height()))
                    .filter(|block| *block <= self.height())
                    .map(hash)
            ),
            "chain_getHeader" => json!({"number": format!("{:#x}", number(&params[0]))}),
            "chain_getBlock" => {
                json!({"block": {"extrinsics": ["0x00", self.at(number(&params[0]))?.extrinsic.as_ref().unwrap().0]}})
            }
            "state_getRuntimeVersion" => self
                .at(number(&params[0]))
                .map(|_| json!({"specVersion": 393, "transactionVersion": 1}))?,
            "state_getMetadata" => {
                json!(hex(&metadata::encoded(self.block_milliseconds, self.paid.is_some())))
            }
            "state_getStorage" => read(&params[0])?,
            "state_queryStorageAt" => {
                let changes = params[0]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|key| Ok::<_, &str>(json!([key, read(key)?])));
                json!([{"block": params[1], "changes": changes.collect::<Result<Vec<_>, _>>()?}])
            }
            "system_accountNextIndex" => {
                let account = self.accounts[params[0].as_str().unwrap()];
                json!(self.now().nonces.get(&account).unwrap_or(&0))
            }
            "author_submitAndWatchExtrinsic" => self.include(&params[0]).map(|()| json!("s"))?,
            "author_unwatchExtrinsic" => json!(true),
            other => panic!("{other} was called"),
        })
    }

    fn at(&self, block: u64) -> Result<&State, &'static str> {
        block
            .checked_sub(FIRST_BLOCK)
            .map(|at| &self.blocks[at as usize])
            .ok_or("Client error: UnknownBlock: State already discarded for 0x")
    }

    fn storage(&self, key: &[u8], block: u64) -> Result<Option<Vec<u8>>, &'static str> {
        let (state, is) = (self.at(block)?, |item: &str| {
            key[16..32]
                == [0, 1]
                    .map(|seed| XxHash64::oneshot(seed, item.as_bytes()).to_le_bytes())
                    .concat()
        });
        let (account, is_ours) =
            (key.last_chunk().unwrap(), key[32..].starts_with(&NETUID.to_le_bytes()));
        Ok(match () {
            () if is("Now") => {
                let left = self.delay.unwrap_or(Self::reveal_block(block) - block);
                Some(
                    ((1_692_803_367 + 3 * ROUND) * 1000 - self.block_milliseconds * left)
                        .to_le_bytes()
                        .into(),
                )
            }
            () if is("Account") => {
                state.nonces.get(account).map(|nonce| [&nonce.to_le_bytes()[..], &[0; 76]].concat())
            }
            () if is("Events") => state.extrinsic.as_ref().map(|(_, error)| {
                let outcome = error.map_or(vec![0], |error| vec![1, 3, 7, error, 0, 0, 0]);
                let event = |index: u8, outcome: &[u8]| {
                    [&[0, index, 0, 0, 0, 0][..], outcome, &[0; 5]].concat()
                };
                list([event(0, &[0]), event(1, &outcome)])
            }),
            () if is("OwnedHotkeys") => Some(list(self.owned.iter().map(Vec::from))),
            () if !is_ours => None,
            () if is("CommitBurnConfig") => Some(vec![1]),
            () if is("ChannelCommitmentOf") => {
                self.paid.as_ref().unwrap().get(&key[34..66]).map(|text| {
                    [
                        &[0; 8][..],
                        &FIRST_BLOCK.to_le_bytes()[..4],
                        &[4, text.len() as u8 + 1],
                        text.as_bytes(),
                    ]
                    .concat()
                })
            }
            () if is("SubnetworkN") => Some((state.keys.len() as u16).to_le_bytes().into()),
            () if is("Keys") => state
                .keys
                .get(usize::from(key[34]))
                .filter(|_| !self.hides_keys || key[34] < 2)
                .map(|account| account.into()),
            () if is("SubnetOwnerHotkey") => Some(OWNER.into()),
            () if is("MinAllowedWeights") => Some(vec![1, 0]),
            () if is("CommitRevealWeightsEnabled") => Some(vec![u8::from(!state.direct)]),
            () if is("LastUpdate") => {
                Some(list(state.keys.iter().map(|_| state.last_update.to_le_bytes().into())))
            }
            () if is("Weights") => Some(list(
                state
                    .weights
                    .iter()
                    .map(|(uid, weight)| [uid.to_le_bytes(), weight.to_le_bytes()].concat()),
            )),
            () if is("CommitmentOf") => state.slots.get(account).map(|(block, field)| {
                [&[0; 8][..], &block.to_le_bytes()[..4], &[4], field].concat()
            }),
            () if is("RevealedCommitments") => state.reveals.get(account).map(|reveals| {
                list(reveals.iter().map(|(text, block)| {
                    [list(text.iter().map(|byte| vec![*byte])), block.to_le_bytes().into()].concat()
                }))
            }),
            () => None,
        })
    }

    fn include(&mut self, extrinsic: &Value) -> Result<(), &'static str> {
        let (whole, head) = (bytes(extrinsic), self.height());
        let rest = &mut &whole[..];
        assert_eq!((compact(rest), take(rest, 2)), (rest.len() + 2, &[0x84, 0][..]));
        let (signer, _signature_and_era): (Account, _) =
            (take(rest, 32).try_into().unwrap(), take(rest, 67));
        if compact(rest) as u32 != *self.now().nonces.get(&signer).unwrap_or(&0) {
            return Err("Invalid Transaction");
        }
        let (_tip_and_mode, call) = (take(rest, 2), take(rest, 2));
        assert_eq!(take(rest, 2), NETUID.to_le_bytes());
        self.advance(1);
        self.transactions += 1;
        let (block, delay, is_rejected) =
            (head + 1, self.delay, std::mem::take(&mut self.rejects_next));
        let (state, mut error) = (self.now(), None);
        *state.nonces.entry(signer).or_default() += 1;
        let ciphertext = |rest: &mut &[u8]| {
            let length = compact(rest);
            let ciphertext = take(rest, length).to_vec();
            assert_eq!(take(rest, 8), ROUND.to_le_bytes());
            ciphertext
        };
        match call {
            _ if is_rejected => error = Some(NO_PERMIT),
            [18, 0] => {
                assert_eq!(take(rest, 1), [4]);
                state.slots.insert(signer, (block, rest.to_vec()));
                state.locked.retain(|(_, hotkey, _)| *hotkey != Some(signer));
                if take(rest, 1) == [134] {
                    state.locked.push((block + delay.unwrap(), Some(signer), ciphertext(rest)));
                }
            }
            _ if state.last_update > 0 && block - state.last_update < RATE_LIMIT => {
                error = Some(TOO_FAST)
            }
            [7, 0] if state.direct => (state.weights, state.last_update) = (weights(rest), block),
            [7, 118] if !state.direct && take(rest, 1) == [0] => {
                state.locked.push((Self::reveal_block(head), None, ciphertext(rest)));
                assert_eq!(*rest, [4, 0]);
                state.last_update = block;
            }
            other => panic!("the call {other:?} was made"),
        }
        state.extrinsic = Some((extrinsic.as_str().unwrap().into(), error));
        Ok(())
    }
}

pub fn hash(block: u64) -> Value {
    json!(format!("0x{}{block:016x}", &dethrone_ledger::sha256(&block.to_le_bytes())[..48]))
}

pub fn bytes(text: &Value) -> Vec<u8> {
    hex::decode(text.as_str().unwrap().trim_start_matches("0x")).unwrap()
}

pub fn beacon() -> Value {
    let quicknet =
        std::fs::read(in_repository("../shared/data/chain/drand-quicknet.json")).unwrap();
    serde_json::from_slice::<Value>(&quicknet).unwrap()["rounds"][3].take()
}

#[cfg(feature = "bittensor")]
fn unlock(ciphertext: &[u8]) -> Option<Vec<u8>> {
    dethrone_chain::subtensor::timelock::unlock(ciphertext, &bytes(&beacon()["signature"]))
}

#[cfg(not(feature = "bittensor"))]
fn unlock(_: &[u8]) -> Option<Vec<u8>> {
    panic!("nothing can be locked without the feature")
}

fn take<'a>(rest: &mut &'a [u8], count: usize) -> &'a [u8] {
    rest.split_off(..count).unwrap()
}

/// Of a number under 16,384.
fn compact(rest: &mut &[u8]) -> usize {
    take(rest, 1 + usize::from(rest[0] & 1))
        .iter()
        .rfold(0, |number, byte| number << 8 | usize::from(*byte))
        >> 2
}

fn list(items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let items = Vec::from_iter(items);
    let length = if items.len() < 64 {
        vec![(items.len() as u8) << 2]
    } else {
        ((items.len() as u16) << 2 | 1).to_le_bytes().into()
    };
    [length, items.concat()].concat()
}

fn weights(rest: &mut &[u8]) -> Weights {
    let [uids, values] = [(); 2].map(|()| {
        Vec::from_iter(
            (0..compact(rest)).map(|_| u16::from_le_bytes(take(rest, 2).try_into().unwrap())),
        )
    });
    uids.into_iter().zip(values).collect()
}
