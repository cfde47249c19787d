//! Which pull requests the example gate scores.

use std::process::Command;

use crate::support::{Ran, Scratch, in_repository};

#[test]
#[ignore = "needs git and bash"]
fn the_gate_takes_exactly_one_added_or_changed_entry_as_data() {
    let script = in_repository("deploy/rank-gate/take-entry.sh");
    for (change, printed, code) in [
        (
            "echo new >contrib/strategies/mine.py",
            "king=contrib/strategies/baseline.py\nchallenger=../strategy.py\n",
            0,
        ),
        (
            "echo new >competition/kits/current/kit.yaml",
            "king=competition/kits/current/kit.yaml\nchallenger=../kit.yaml\n",
            0,
        ),
        ("echo new | tee contrib/strategies/mine.py README >/dev/null", "", 0),
        ("echo new >'contrib/strategies/$(id).py'", "", 0),
        ("rm contrib/strategies/baseline.py", "", 0),
        ("mv contrib/strategies/baseline.py contrib/strategies/mine.py", "", 0),
        ("ln -s /etc/passwd contrib/strategies/mine.py", "", 0),
        ("touch contrib/strategies/mine.py", "", 1),
    ] {
        let scratch = Scratch::new();
        scratch
            .write("repo/contrib/strategies/baseline.py", "old")
            .write("repo/competition/kits/current/kit.yaml", "old");
        let steps = format!(
            "commit() {{ git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm change; }}
             git init -qb main; commit; git switch -qc entry; {change}; commit
             git switch -q main; echo later >NEWS; commit; bash \"$0\" entry .."
        );
        let ran: Ran = Command::new("bash")
            .args(["-ec", &steps])
            .arg(&script)
            .current_dir(scratch.path("repo"))
            .output()
            .unwrap()
            .into();
        assert_eq!((&*ran.stdout, ran.code), (printed, Some(code)), "{change}: {}", ran.stderr);
        assert_eq!(scratch.text_under("repo/contrib"), "old", "nothing of it is checked out");
        assert!(
            printed.is_empty()
                || scratch.text_under(printed.trim().rsplit('/').next().unwrap()) == "new\n"
        );
    }
}
