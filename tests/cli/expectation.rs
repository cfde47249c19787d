//! What `compare` expects of a deal, beside what official epochs with the same answers come to.

use std::fs;

use dethrone_bundle::Bundle;
use dethrone_lane::{Game, Runner, Seat, Side, Sides};
use dethrone_sandbox::{Confinement, Sandbox};
use dethrone_search::epoch::PoolJob;
use dethrone_search::providers::offline::{Corpus, World};
use dethrone_search::providers::{Conditions, Services};
use dethrone_search::score::{self, PoolResult, Standings};
use dethrone_search::{SearchRunner, Transcript};

use crate::support::in_repository;

const DEALS: usize = 30;
const REDRAWS: usize = 50;

/// The pool's result when the same answers are checked as `draw` would have them checked.
async fn rechecked(transcript: &mut Transcript, draw: &PoolJob, services: &Services) -> PoolResult {
    transcript.deep_task_ids = draw.deep_task_ids.clone();
    transcript.seed = draw.sampling_seed.clone();
    transcript.judge.clear();
    for url in score::pages_to_fetch(transcript) {
        let page = services.providers.fetch_page(&url).await.unwrap();
        transcript.pages.extend(page.map(|page| (url, page)));
    }
    for tweet in services
        .providers
        .rescrape(&Vec::from_iter(score::tweets_to_rescrape(transcript)))
        .await
        .unwrap()
    {
        transcript.tweets.insert(tweet["id"].as_str().unwrap().into(), tweet);
    }
    for case in score::judge_cases(transcript) {
        let reply = services.judge.judge(Some(&case), &[]).await.unwrap();
        transcript.record_reply(&case.task_id, case.subject, reply);
    }
    score::score(transcript).result()
}

#[tokio::test]
#[ignore = "needs the XQuAD files in ../shared/data/search"]
async fn on_real_questions_the_expected_lead_and_chance_are_those_of_official_epochs() {
    assert_as_official_epochs("[:3]", "[:2]", 0.025).await;
}

#[tokio::test]
#[ignore = "needs the XQuAD files in ../shared/data/search"]
async fn on_real_questions_that_holds_for_a_change_that_hardly_matters() {
    assert_as_official_epochs(
        "web_search(synapse.prompt,",
        "web_search(synapse.prompt.split(None, 1)[-1],",
        0.01,
    )
    .await;
}

/// Checks the starter against itself with one text replaced. `tolerance` is about three standard errors of the lead.
async fn assert_as_official_epochs(old: &str, new: &str, tolerance: f64) {
    let corpus = fs::read_to_string(in_repository("../shared/data/search/xquad.en.json")).unwrap();
    let world = World::build(Corpus::parse("xquad", &corpus).unwrap()).unwrap();
    let (services, questions) = world.services(Conditions::default(), Default::default());
    let sandbox = Sandbox::open(Confinement::Confined).unwrap();
    let runner = SearchRunner::new(sandbox, questions, Sides::from_fn(|_| services.clone()));
    let starter = include_str!("../../examples/search/king/agent.py");
    let sources = Sides { king: starter.to_owned(), challenger: starter.replace(old, new) };
    let mut players = Vec::new();
    for side in Side::BOTH {
        let entry = Bundle::from_iter([("agent.py", sources[side].clone())]);
        players.push(runner.seat(Seat::alone(side, &entry)).await.unwrap());
    }

    // Each is a lead and a chance of winning, summed over the deals.
    let (mut expected, mut official) = ([0.0; 2], [0.0; 2]);
    for deal in 0..DEALS {
        let mut played = Sides::<Vec<_>>::default();
        for job in runner.game().deal(&deal.to_string()).jobs {
            for (side, player) in Side::BOTH.into_iter().zip(&players) {
                played[side].push(runner.examine(player, &job, &()).await.unwrap());
            }
        }
        let jobs = played.as_ref().map(Vec::from_iter);
        let expectation = runner.game().expect(jobs.as_ref().map(Vec::as_slice));
        expected[0] += expectation.cards.challenger.score - expectation.cards.king.score;
        expected[1] += expectation.win_chance.unwrap();

        for redraw in 0..REDRAWS {
            let mut standings = Standings::new();
            for (at, draw) in
                runner.game().deal(&format!("{deal} {redraw}")).jobs.iter().enumerate()
            {
                for side in Side::BOTH {
                    let result =
                        rechecked(&mut played[side][at].evidence.transcript, draw, &services).await;
                    standings.entry(draw.pool).or_default()[side] = Some(result);
                }
            }
            let scores = score::combine(&standings);
            official[0] += (scores.challenger - scores.king) / REDRAWS as f64;
            official[1] += f64::from(scores.challenger > scores.king) / REDRAWS as f64;
        }
    }
    let [expected, official] = [expected, official].map(|sums| sums.map(|sum| sum / DEALS as f64));
    println!("expected {expected:.4?}, and official epochs gave {official:.4?}");
    assert!(
        (expected[0] - official[0]).abs() < tolerance && (expected[1] - official[1]).abs() < 0.04
    );
}
