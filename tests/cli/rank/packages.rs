//! Which installed packages a strategy can reach.

use serde_json::Value;

use super::KING;
use crate::support::{Ran, Scratch};

/// `allowed` needs `needed`, which shares a namespace with `neighbour`. Only an extra of it needs `labels`.
fn installed() -> Scratch {
    let scratch = Scratch::new();
    let requires = "Requires-Dist: needed>=1\nRequires-Dist: labels; extra == 'all'\n";
    let optional =
        "try:\n import labels\nexcept ImportError:\n pass\ndef late():\n import shared.needed\n";
    let distributions = [
        ("Allowed-Dist", requires, "allowed/__init__.py", optional),
        ("needed", "", "shared/needed/__init__.py", ""),
        ("neighbour", "", "shared/neighbour.py", ""),
        ("labels", "", "labels/__init__.py", ""),
    ];
    for (name, requires, file, code) in distributions {
        let info = format!("{}-1.5.dist-info", name.replace('-', "_"));
        scratch
            .write(&format!("site/{file}"), code)
            .write(
                &format!("site/{info}/METADATA"),
                format!("Name: {name}\nVersion: 1.5\n{requires}"),
            )
            .write(
                &format!("site/{info}/RECORD"),
                format!("{file},,\n{info}/METADATA,,\n../../bin/tool,,\n"),
            );
    }
    scratch.write("site/by_hand.py", "import helper").write("site/helper.py", "");
    scratch
}

fn run(scratch: &Scratch, arguments: &[&str]) -> Ran {
    scratch.command(arguments).env("PYTHONPATH", scratch.path("site")).output().unwrap().into()
}

/// How a strategy that begins with `code` fails, if it does.
fn error(scratch: &Scratch, packages: &str, code: &str) -> Value {
    scratch.write("mine.py", format!("{code}\ndef rank(query, candidates, *, limit): return []\n"));
    let duel = [
        "duel",
        KING,
        "mine.py",
        "--lane",
        "rank",
        "--seeds",
        "2",
        "--json",
        "--packages",
        packages,
    ];
    run(scratch, &duel).json()["challenger"]["first_error"].take()
}

#[test]
fn a_package_brings_its_dependencies_and_nothing_beside_them() {
    let scratch = installed();
    let working = "import allowed, importlib.metadata as m\nallowed.late()\nassert m.version('needed') == '1.5'";
    assert_eq!(error(&scratch, "allowed", working), Value::Null);
    assert_eq!(error(&scratch, "by_hand", "import by_hand"), Value::Null);
    for (code, expected) in [
        ("import labels".into(), "ModuleNotFoundError"),
        ("import shared.neighbour".into(), "ModuleNotFoundError"),
        (format!("open({:?})", scratch.path("site/labels/__init__.py")), "PermissionError"),
        (format!("open({:?})", scratch.path("site/shared/neighbour.py")), "PermissionError"),
    ] {
        let error = error(&scratch, "allowed", &code).to_string();
        assert!(error.contains(expected), "{code}: {error}");
    }
}

#[test]
fn the_contract_records_their_versions() {
    let scratch = installed();
    scratch.run(&["init", "a", "--lane", "rank"]);
    scratch.write("a/dethrone.toml", "lane = 'rank'\n[rank]\npackages = ['allowed']");
    let status = run(&scratch, &["run", "--arena", "a", "--drain", "--json"]).json();
    assert_eq!(status["contract"]["labels"]["packages"], "Allowed-Dist 1.5, needed 1.5");
}
