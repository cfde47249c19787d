//! A duel's deals, its rounds and its end.

use dethrone_chain::Drawn;
use dethrone_rules::compare::{Difference, same};
use dethrone_rules::crown::{Pair, SCALE, Spend, Standing};
use dethrone_rules::ids;
use dethrone_rules::units::Count;
use serde_json::json;

use super::{Checked, check_hash, require};
use crate::act::commitment_to;
use crate::derived;
use crate::event::{Closed, Enacted};
use crate::state::{Duel, Entry, Round, State};

impl State {
    pub(super) fn deal(
        &mut self,
        key: &str,
        entropy: Option<&Drawn>,
        deal_sha256: &str,
        draft: Enacted,
    ) -> Checked<Enacted> {
        check_hash(deal_sha256)?;
        same("whether it has entropy", &entropy.is_some(), &self.find_ready(key)?.duel.is_none())?;
        if let Some(entropy) = entropy {
            self.check_turn(key)?;
            self.check_drawn(key, entropy)?;
            self.find(key)?.duel = Some(self.open_duel(key, entropy, &draft.record.finished_at)?);
        }
        let entry = self.find(key)?;
        let earlier = entry.duel.as_mut().and_then(|duel| duel.dealt.replace(deal_sha256.into()));
        same("the deal that has no result", &earlier, &None)?;
        Ok(draft.about(entry))
    }

    fn open_duel(&mut self, key: &str, entropy: &Drawn, time: &str) -> Checked<Duel> {
        same(
            "act.entropy.hash",
            &Some(format!("0:{}", entropy.hash)),
            &ids::entropy(0, &entropy.hash).ok(),
        )?;
        let challenger = self.find(key)?.submission.party.clone();
        let rule = self.contract.as_ref().and_then(|contract| contract.crown);
        let (Some(king), Some(contract), Some(rule)) = (self.king().cloned(), &self.contract, rule)
        else {
            return Err(Difference::new("kind", "deal", "genesis"));
        };
        let own = self.tries.by_entrant.entry(challenger.entrant.to_ascii_lowercase()).or_default();
        let attempt = 1 + if rule.spend() == Spend::Entrant { *own } else { self.tries.all };
        // A canary cannot take the crown, so it spends none of the risk of a false one.
        if !contract.canary {
            (self.tries.all, *own) = (self.tries.all + 1, *own + 1);
        }
        Ok(Duel {
            seq: self.seq,
            id: ids::duel_id(self.version, &challenger.id, Some(&king.party.id)),
            started_at: time.into(),
            version: self.version,
            rule,
            max_void: contract.max_void,
            promotion: contract.promotion,
            standing: Standing::default(),
            canary: contract.canary,
            terms: contract.terms(),
            king,
            reign_since: self.tries.since,
            attempt: attempt.min(SCALE as u32),
            entropy: entropy.clone(),
            rounds: Vec::new(),
            dealt: None,
        })
    }

    pub(super) fn score(
        &mut self,
        key: &str,
        scores: Pair,
        count: Option<&Count>,
        draft: Enacted,
    ) -> Checked<Enacted> {
        require(count.is_none_or(Count::is_in_range), "act.count", count, "that of one round")?;
        require(scores.is_in_range(), "act.scores", scores, "from 0 to 1")?;
        if let Some((_, ends)) =
            self.entry(key).and_then(|entry| self.awaits_reseal(entry, &draft.record.finished_at))
        {
            return Err(Difference::new(
                "finished_at",
                &draft.record.finished_at,
                format!("{ends} or later, since a seal is stale"),
            ));
        }
        let (seq, entry) = (self.seq, self.find_ready(key)?);
        let dealt = entry.duel.as_mut().and_then(|duel| Some((duel.dealt.take()?, duel)));
        let (deal_sha256, duel) = dealt.ok_or_else(|| Difference::new("kind", "round", "deal"))?;
        duel.rounds.push(Round {
            seq,
            deal_sha256,
            scores,
            is_void: count.is_some_and(Count::is_all_void),
        });
        duel.standing.add(scores, count);
        entry.setback = None;
        Ok(draft.about(entry))
    }

    pub(super) fn end_duel(&mut self, mut enacted: Enacted, reason: &str) -> Enacted {
        enacted.event["verdict"] = json!({"reason": reason});
        if let Some(count) =
            enacted.closed.as_ref().and_then(|closed| closed.duel.standing.count.as_ref())
        {
            enacted.event["verdict"]["void_fraction"] = count.void_fraction().into();
        }
        self.last_duel = derived::finished(&enacted);
        enacted
    }
}

pub(super) fn close(entry: &Entry, secret: &str) -> Checked<Closed> {
    same("the hash of act.secret", &commitment_to(secret), &entry.commitment.sha256)?;
    let duel =
        entry.duel.clone().ok_or_else(|| Difference::new("the entry's duel", (), "dealt"))?;
    Ok(Closed::new(duel, entry.submission.clone(), secret))
}
