//! A duel's deals, its rounds and its end.

use dethrone_rules::compare::{Difference, same};
use dethrone_rules::crown::{RoundScores, SCALE, Standing};
use dethrone_rules::entropy::Drawn;
use dethrone_rules::ids::{self, Sha256};
use dethrone_rules::units::Count;

use super::check::{Checked, require};
use super::publish::{Applied, ClosedDuel};
use crate::action::commitment_to;
use crate::event::Verdict;
use crate::state::{ActiveDuel, Entry, PlayedRound, State};
use crate::time::Time;

impl State {
    pub(super) fn deal(
        &mut self,
        key: &str,
        entropy: Option<&Drawn>,
        deal_sha256: &Sha256,
        draft: Applied,
    ) -> Checked<Applied> {
        same("whether it has entropy", &entropy.is_some(), &self.find_ready(key)?.duel.is_none())?;
        if let Some(entropy) = entropy {
            self.check_turn(key)?;
            self.check_season(draft.time())?;
            self.check_drawn(key, entropy)?;
            self.find(key)?.duel = Some(self.open_duel(key, entropy, draft.time())?);
        }
        let entry = self.find(key)?;
        let earlier = entry.duel.as_mut().and_then(|duel| duel.dealt.replace(deal_sha256.clone()));
        same("the deal that has no result", &earlier, &None)?;
        Ok(draft.about(entry))
    }

    fn open_duel(&mut self, key: &str, entropy: &Drawn, time: Time) -> Checked<ActiveDuel> {
        same(
            "act.entropy.hash",
            &Some(format!("0:{}", entropy.hash)),
            &ids::entropy(0, &entropy.hash).ok(),
        )?;
        let challenger = self.find(key)?.submission.party.clone();
        let terms = self.contract.as_ref().and_then(|contract| contract.duels());
        let (Some(king), Some(contract), Some(terms)) =
            (self.king().cloned(), &self.contract, terms)
        else {
            return Err(Difference::new("kind", "deal", "genesis"));
        };
        let attempt = self.next_try(&terms.crown, &challenger.entrant);
        // A canary cannot take the crown, so it spends none of the risk of a false one.
        if !contract.canary {
            self.tries.all += 1;
            *self.tries.by_entrant.entry(challenger.entrant.to_ascii_lowercase()).or_default() += 1;
        }
        Ok(ActiveDuel {
            seq: self.seq,
            id: ids::duel_id(self.version, &challenger.id, Some(&king.party.id)),
            started_at: time,
            version: self.version,
            rule: terms.crown,
            max_void: terms.max_void,
            promotion: terms.promotion,
            standing: Standing::default(),
            canary: contract.canary,
            terms: contract.terms(),
            king,
            reign_since: self.tries.since,
            exposed_before: self.exposed.len(),
            attempt,
            entropy: entropy.clone(),
            rounds: Vec::new(),
            dealt: None,
        })
    }

    pub(super) fn score(
        &mut self,
        key: &str,
        round: RoundScores,
        draft: Applied,
    ) -> Checked<Applied> {
        let (scores, count) = (round.scores, round.count.as_ref());
        require(count.is_none_or(Count::is_in_range), "act.count", count, "that of one round")?;
        require(scores.is_in_range(), "act.scores", scores, "from 0 to 1")?;
        if let Some((_, ends)) =
            self.entry(key).and_then(|entry| self.awaits_reseal(entry, draft.time()))
        {
            return Err(Difference::new(
                "finished_at",
                &draft.record.finished_at,
                format!("{ends} or later, since a seal is stale"),
            ));
        }
        let seq = self.seq;
        let entry = self.find_ready(key)?;
        let dealt = entry.duel.as_mut().and_then(|duel| Some((duel.dealt.take()?, duel)));
        let (deal_sha256, duel) = dealt.ok_or_else(|| Difference::new("kind", "round", "deal"))?;
        let is_lead =
            |lead: &i32| duel.rule.bets_on_units() && (-SCALE..=SCALE).contains(&(*lead).into());
        let stray = round.leads.iter().find(|lead| !is_lead(lead));
        require(
            stray.is_none(),
            "act.leads",
            stray,
            "a lead in millionths, for a rule that reads them",
        )?;
        duel.rounds.push(PlayedRound {
            leads: round.leads.clone(),
            seq,
            deal_sha256,
            scores,
            is_void: count.is_some_and(Count::is_all_void),
        });
        duel.standing.add(round);
        entry.deferral = None;
        Ok(draft.about(entry))
    }

    pub(super) fn end_duel(&mut self, mut applied: Applied, reason: &str) -> Applied {
        let count = applied.closed.as_ref().and_then(|closed| closed.duel.standing.count.as_ref());
        applied.event.verdict = Some(Verdict {
            void_fraction: count.map(Count::void_fraction),
            ..Verdict::because(reason)
        });
        self.last_duel = applied.running_file();
        applied
    }
}

pub(super) fn close(entry: &Entry, secret: &str) -> Checked<ClosedDuel> {
    same("the hash of act.secret", &commitment_to(secret), &entry.commitment.sha256)?;
    let duel =
        entry.duel.clone().ok_or_else(|| Difference::new("the entry's duel", (), "dealt"))?;
    Ok(ClosedDuel::new(duel, entry.submission.clone(), secret))
}
