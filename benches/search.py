"""Measures the search duel. Build first with `cargo build --release`.

python3 benches/search.py speed CORPUS    time and memory of a duel, and of scoring a pool
python3 benches/search.py beside CORPUS COMMAND...  the same duel, in turns with another tool's
python3 benches/search.py plugin CORPUS   the same duel, and screening, through the Kata plugin
python3 benches/search.py deal            dealing an epoch from a pool of 425,000 rows
python3 benches/search.py seeds [CORPUS]  who wins and who earns, over 20 seeds
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from measure import BINARY, CHALLENGER, KING, ROOT, measure, median, run_once, show


def speed(corpus: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        duel = ("duel", KING, CHALLENGER, "--corpus", corpus, "--seed", "7")
        show("duel", measure(*duel, runs=9))
        # Once only: a second run would resume from the folder and play nothing.
        show("duel --out", measure(*duel, "--out", out, runs=1))
        show("explain", measure("explain", out, runs=21))
        show("explain one task", measure("explain", out, "deep-03", runs=21))
        show("check --no-run", measure("check", CHALLENGER, "--king", KING, "--no-run", runs=21))
        for transcript in sorted(Path(out, "challenger").glob("*.json")):
            show(f"score {transcript.stem}", measure("search", "score", str(transcript), runs=21))


def beside(corpus: str, *command: str) -> None:
    duel = [BINARY, "duel", KING, CHALLENGER, "--corpus", corpus, "--seed", "7"]
    pairs = [(run_once(duel), run_once(list(command))) for _ in range(7)]
    ours, theirs = (median(list(costs)) for costs in zip(*pairs))
    show("dethrone", ours)
    show("the other", theirs)
    print(
        f"wall {theirs.wall / ours.wall:.1f} times less, CPU {theirs.cpu / ours.cpu:.1f} times less"
    )


def plugin(corpus: str) -> None:
    os.environ.update(PYTHONPATH=str(ROOT / "python"), DETHRONE_BINARY=BINARY)
    os.environ.update(KATA_SN22_EXECUTION_BACKEND="sandbox", KATA_SN22_CORPUS=corpus)
    sides = f"challenge.Entry('king', {KING!r}, 'k'), challenge.Entry('new', {CHALLENGER!r}, 'c')"
    calls = {
        "preflight": "checks.preflight()",
        "screening": f"checks.rejections({CHALLENGER!r})",
        "challenge": f"challenge.run({sides}, {{}}, sys.argv[1], '7', id)",
    }
    for name, call in calls.items():
        script = f"import sys; from kata_sn22 import challenge, checks; {call}"
        costs = []
        for _ in range(7):
            with tempfile.TemporaryDirectory() as out:
                costs.append(run_once([sys.executable, "-B", "-c", script, out]))
        show(name, median(costs))


def deal() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows, pool = Path(folder, "rows.jsonl"), str(Path(folder, "pool.jsonl"))
        dates = {"start_date": "2026-06-01T00:00:00Z", "end_date": "2026-06-08T00:00:00Z"}
        with rows.open("w", encoding="utf-8") as file:
            for number in range(425_000):
                question = f"What did the council of district {number} decide " + "and why " * 8
                row = {
                    "id": f"{number:036}",
                    "question": question,
                    "lane": ("news", "x")[number % 2],
                }
                print(json.dumps(row | dates), file=file)
        show(
            "snapshot", measure("search", "questions", "snapshot", str(rows), "--out", pool, runs=1)
        )
        show("deal", measure("search", "questions", "deal", pool, "--seed", "7", runs=5))


def seeds(corpus: str | None = None) -> None:
    def duel(king: str, challenger: str, seed: int) -> Any:
        source = ["--corpus", corpus] if corpus else []
        command = [BINARY, "duel", king, challenger, "--seed", str(seed), "--json", *source]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    tally: Counter[str] = Counter()
    for seed in range(1, 21):
        result = duel(KING, CHALLENGER, seed)
        tally["challenger wins"] += result["outcome"] == "dethroned"
        for side in ("king", "challenger"):
            for part in result[side]["parts"]:
                tally[f"{side} earns in {part['name']}"] += part["earned"] > 0
        for agent in (KING, CHALLENGER):
            copy = duel(agent, agent, seed)
            tied = copy["king"]["score"] == copy["challenger"]["score"] > 0
            tally[f"{Path(agent).name} ties its copy"] += tied and copy["outcome"] == "held"
    for name, count in tally.items():
        print(f"{name:<40} {count}/20")


if __name__ == "__main__":
    commands: dict[str, Any] = {job.__name__: job for job in (speed, beside, plugin, deal, seeds)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
