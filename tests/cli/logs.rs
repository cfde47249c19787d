//! What `-v` adds.

use crate::support::Scratch;

#[test]
fn steps_are_logged_only_when_asked_for_and_change_no_result() {
    let scratch = Scratch::new();
    let demo = ["demo", "--lane", "rank", "--seeds", "2", "--seed", "1", "--json"];
    let quiet = scratch.run(&demo);
    let verbose = scratch.run(&[&demo[..], &["-v"]].concat());
    assert_eq!((&*quiet.stderr, &quiet.stdout), ("", &verbose.stdout));
    assert!(
        verbose.stderr.contains(r#"level=debug event=job message="the king begins ranking""#),
        "{}",
        verbose.stderr
    );
}
