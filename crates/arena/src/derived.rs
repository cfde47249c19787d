//! The files that only restate the index, for readers who do not want to replay it.

use dethrone_ledger::Party;
use dethrone_rules::ids;
use dethrone_rules::reign::Payout;
use serde_json::{Value, json};

use crate::event::Enacted;
use crate::state::{Champion, Entry, Hold, Seated, State};

pub(crate) const HEAD: &str = "head.json";
pub(crate) const CHAMPIONS: &str = "champions.json";
pub(crate) const RUNNING: &str = "running.json";

/// The one member of `running.json` that the index does not determine.
pub(crate) const LIVE: &str = "live";

impl State {
    /// The content of each of [`dethrone_ledger::DERIVED`].
    pub fn derived(&self) -> [Value; 5] {
        let sha256 = self.contract.as_ref().map(|contract| contract.sha256());
        let mut contract =
            json!({"version": self.version, "sha256": sha256, "contract": self.contract});
        let everyone =
            self.king().into_iter().chain(self.queue.iter().map(|entry| &entry.submission));
        let stale = Vec::from_iter(
            everyone.filter(|entry| self.is_stale(entry)).map(|entry| &entry.party.entrant),
        );
        if !stale.is_empty() {
            contract["stale"] = json!({"entrants": stale, "grace_ends": self.grace_ends});
        }
        let queue: Vec<_> = self.serving_order().map(queued).collect();
        [
            contract,
            json!({"entries": queue}),
            self.running(),
            self.champions(),
            json!({"seq": self.seq, "block": self.seq, "king": self.ruler()}),
        ]
    }

    /// Duels under way, then those who wait their turn, then those who wait for the operator.
    pub fn serving_order(&self) -> impl Iterator<Item = &Entry> {
        let mut entries = Vec::from_iter(&self.queue);
        entries.sort_by_key(|entry| {
            (entry.hold.is_some(), entry.hold.is_some() || entry.duel.is_none())
        });
        entries.into_iter()
    }

    /// Each seated champion with its share, and what is burned.
    pub fn seats(&self) -> (Vec<Seated>, f64) {
        let Some(contract) = self.contract.as_ref().filter(|contract| contract.seats.is_none())
        else {
            return self.epochs.seats();
        };
        let seat = |(champion, share): (&Champion, f64)| Seated {
            party: champion.submission.party.clone(),
            event_id: champion.event_id.clone(),
            crowned_at: champion.crowned_at.clone(),
            share,
        };
        let line = self.reign.line().iter();
        let Some(season) = self.standings() else {
            let payout = Payout::of(&contract.split, line.clone().map(|_| true));
            return (line.zip(payout.shares).map(seat).collect(), payout.burn + 0.0);
        };
        // Only the season's winners are paid, and its empty places are not shared out.
        let whole = contract.split.iter().sum::<f64>().max(1.0);
        let placed = line.enumerate().filter_map(|(behind, champion)| {
            let place =
                season.places.iter().find(|place| place.digest == champion.submission.party.digest);
            place
                .map(|place| place.share / whole)
                .or((behind == 0).then_some(0.0))
                .map(|share| (champion, share))
        });
        let seats = Vec::from_iter(placed.map(seat));
        let paid: f64 = seats.iter().map(|seat| seat.share).sum();
        (seats, (1.0 - paid).max(0.0))
    }

    fn champions(&self) -> Value {
        let (seats, burn) = self.seats();
        let champions = seats.into_iter().zip(1..).map(|(Seated { party, event_id, crowned_at, share }, place)| {
            listed(&party, json!({"place": place, "share": share, "event_id": event_id, "crowned_at": crowned_at}))
        });
        let (lane_share, split) =
            self.contract.as_ref().map(|contract| (contract.lane_share, &contract.split)).unzip();
        let mut file = json!({"schema": 1, "lane_share": lane_share, "split": split, "burn": burn, "champions": Vec::from_iter(champions)});
        if let Some(standings) = self.standings() {
            (file["season"], file["shipped"]) = (json!(standings), json!(self.promoted.shipped));
        }
        file
    }

    fn running(&self) -> Value {
        let Some((entry, duel)) = self.next().and_then(|entry| Some((entry, entry.duel.as_ref()?)))
        else {
            return self.last_duel.clone().unwrap_or_else(|| running(json!({"phase": "done"})));
        };
        let played = duel.rounds.len();
        running(json!({
            "event_id": ids::event_id("deal", duel.seq, &duel.id), "kind": "duel", "phase": "evaluating",
            "king": duel.king.party, "challenger": entry.submission.party, "started_at": duel.started_at,
            "message": entry.setback.as_ref().map(|setback| &setback.delay.reason),
            "progress": progress(duel.rule.most_units(), played + usize::from(duel.dealt.is_some()), played),
        }))
    }
}

impl Entry {
    pub fn state(&self) -> &'static str {
        match (&self.hold, &self.setback, &self.duel) {
            (Some(Hold::Review(_)), ..) => "review",
            (Some(Hold::Parked), ..) => "parked",
            (None, Some(_), _) => "deferred",
            (None, None, Some(_)) => "playing",
            (None, None, None) => "waiting",
        }
    }
}

/// `running.json` for the duel that `enacted` ended.
pub(crate) fn finished(Enacted { record, event, closed }: &Enacted) -> Option<Value> {
    let (duel, reason) = (&closed.as_ref()?.duel, &event["verdict"]["reason"]);
    let outcome = match record.king_score {
        Some(_) => json!({
            "status": "published", "reason": reason, "dethroned": record.dethroned,
            "king_score": record.king_score, "challenger_score": record.challenger_score,
        }),
        None => json!({"status": "void", "reason": reason}),
    };
    Some(running(json!({
        "event_id": record.event_id, "kind": "duel", "phase": "done", "outcome": outcome,
        "king": record.king, "challenger": record.challenger,
        "started_at": duel.started_at, "updated_at": record.finished_at,
        "progress": progress(duel.rule.most_units(), duel.rounds.len(), duel.rounds.len()),
    })))
}

/// `given`, with null for each other published field.
fn running(mut given: Value) -> Value {
    let nullable =
        "event_id kind king challenger side current message started_at updated_at progress outcome";
    for name in nullable.split(' ') {
        given[name] = given[name].take();
    }
    given["schema"] = 1.into();
    given
}

fn progress(most: u32, dealt: usize, played: usize) -> Value {
    json!({"units": most, "demonstrations": dealt, "king": played, "challenger": played})
}

fn queued(entry: &Entry) -> Value {
    let review = if let Some(Hold::Review(rules)) = &entry.hold { Some(rules) } else { None };
    let mut more = json!({"block": entry.seq, "state": entry.state(), "review": review, "setback": entry.setback});
    entry.entropy_due.iter().for_each(|due| more["entropy_due"] = json!(due));
    listed(&entry.submission.party, more)
}

/// The entrant is who is paid, which the published files call a hotkey.
fn listed(party: &Party, mut more: Value) -> Value {
    if let (Value::Object(more), Value::Object(party)) = (&mut more, json!(party)) {
        more.extend(party);
    }
    more["hotkey"] = json!(party.entrant);
    more
}
