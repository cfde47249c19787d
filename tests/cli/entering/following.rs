//! A visitor who has only the site follows its instructions.

use super::Contest;
use crate::browser::Browser;
use crate::support::{Scratch, assert_says};

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn in_a_browser_an_entry_goes_from_the_sites_instructions_to_its_explained_verdict() {
    let settings = "[contest]\ncontact = 'contest@example.org'\ninstall = 'dethrone --version'\npractice = '../suite'\n[inbox]\nregistration = 'open'\n";
    let operator = Scratch::of_skill(settings);
    operator.queue(&[("alder", 10)]);
    let contest = Contest::serve(operator);
    let _run = contest.run();
    let browser = Browser::start();
    browser.open(&format!("{}/?still", contest.server.url()));
    browser.click(".lead a[href$='rules.html']");
    assert_says(
        &browser.text("#enter"),
        &["Install dethrone", "the King's, by alder", "contest@example.org"],
    );

    let commands = browser.evaluate(
        "[...document.querySelectorAll('#enter pre')].map(step => step.innerText).join('\\n')",
    );
    let script = commands
        .as_str()
        .unwrap()
        .replace("YOUR-NAME", "birch")
        .replace("dethrone compare", "echo 60 >my-entry/skill\ndethrone compare");
    assert_says(&contest.stranger().home.shell(&script, None), &["DETHRONED"]);

    browser.open(&format!("{}/history?entrant=bir", contest.server.url()));
    browser.click("tbody a");
    assert_eq!(browser.text("h1"), "birch dethrones alder");
    assert_says(&browser.text("main"), &["In score: +0.5000", "Of 8 tasks, the challenger won 8"]);
    browser.click("#tasks a");
    assert_says(&browser.text(".task:target"), &["0.10", "0.60"]);
}
