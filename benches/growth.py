"""Each command on a job, and on ten times that job. Build first: cargo build --release

python3 benches/growth.py
"""

from __future__ import annotations

import json
import multiprocessing
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir
from pathlib import Path

from measure import BINARY, ROOT, Cost, measure

DICE = random.Random(1)
WORDS = ["".join(DICE.choices("abcdefghiklmnoprstuw", k=7)) for _ in range(20_000)]
Commands = Iterator[tuple[str, str]]


def dethrone(command: str) -> None:
    subprocess.run([BINARY, *command.split()], check=True, capture_output=True)


def words(count: int) -> str:
    return " ".join(DICE.choices(WORDS, k=count))


def write(name: str, rows: Iterable[object]) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    Path(name).write_text("\n".join(lines) + "\n")


def search(times: int) -> Commands:
    def page(number: int) -> object:
        text = [words(12) for _ in range(8)]
        question = {"question": f"{text[0][8:]}?", "answers": [text[0][:7]]}
        return {"title": WORDS[number // 5], "text": ". ".join(text), "questions": [question]}

    duel = "duel search/king search/challenger --seed 1"
    write("pages.jsonl", map(page, range(1000 * times)))
    yield "1,000 pages", f"{duel} --corpus pages.jsonl"
    yield "1,000 pages", "init paged --corpus pages.jsonl"
    yield "an epoch", f"{duel} --epochs {times} --out epochs"
    write(
        "rows.jsonl",
        ({"question": words(9), "lane": ["news", "x"][n % 2]} for n in range(40_000 * times)),
    )
    yield "40,000 rows", "search questions snapshot rows.jsonl --out pool.jsonl"
    yield "40,000 rows", "search questions deal pool.jsonl --seed 1"
    write(
        "search/king/helpers/more.py", (f"{word} = len('{word}')" for word in WORDS[: 400 * times])
    )
    yield "400 lines", "check search/king --no-run"
    yield "400 lines", "digest search/king"

    dethrone(f"{duel} --out duel")
    transcript = json.loads(Path("duel/challenger/ai_search-fast.json").read_text())
    copies = range(times * 5)
    for name in ("answers", "process_times", "judge"):
        transcript[name] = {
            f"{key}-{n}": each for key, each in transcript[name].items() for n in copies
        }
    tasks, deep = transcript["tasks"], transcript["deep_task_ids"]
    transcript["tasks"] = [
        task | {"task_id": f"{task['task_id']}-{n}"} for task in tasks for n in copies
    ]
    transcript["deep_task_ids"] = [f"{task}-{n}" for task in deep for n in copies]
    write("transcript.json", [transcript])
    yield "75 tasks", "search score transcript.json"


def rank(times: int) -> Commands:
    texts, duel = (
        [words(40) for _ in range(2000 * times)],
        "duel rank/king rank/challenger --lane rank",
    )
    asked = range(50 * times)
    write(
        "beir/corpus.jsonl",
        ({"_id": f"d{n}", "title": "", "text": text} for n, text in enumerate(texts)),
    )
    write("beir/queries.jsonl", ({"_id": f"q{n}", "text": texts[n][:239]} for n in asked))
    write("beir/qrels/test.tsv", (f"q{n}\td{n}\t1" for n in asked))
    yield "50 queries, 2,000 texts", f"{duel} --corpus beir --pool 20 --out ranked"
    yield "50 queries", "explain ranked"
    yield "4 seeds", f"{duel} --seeds {4 * times}"
    write("qrels", (f"q{n} 0 d{n % 100} 1" for n in range(2000 * times)))
    write("run", (f"q{n // 100} Q0 d{n % 100} 1 {DICE.random()} t" for n in range(200_000 * times)))
    yield "200,000 lines", "rank eval --qrels qrels --run run --json"


def units(times: int) -> Commands:
    write("suite/play.sh", ["""echo '{"success": true}' >$DETHRONE_OUT/result.json"""])
    tasks = f"tasks = ['a', 'b']\nruns = {80 * times}"
    write("suite/suite.toml", [tasks, "evaluator.command = ['sh', 'play.sh']"])
    duel = "duel units/king units/challenger --lane units --suite suite"
    yield "160 units", f"{duel} --rule margin --out played"
    yield "160 units", "explain played"
    yield "1,600 units", f"deal --duel-id {'0' * 64} --task a --runs {1600 * times} --json"


def rules(times: int) -> Commands:
    pairs = [[1_000_000 * (n % 2), 1_000_000 * (1 - n % 2)] for n in range(10_000 * times)]
    write("pairs.json", [{"crown": {"rule": "band", "units": len(pairs)}, "pairs": pairs}])
    yield "10,000 pairs", "crown decide pairs.json --json"
    yield "2,000 reigns", f"crown calibrate --rule sequential --reigns {2000 * times}"
    miners = range(100 * times)
    entries = (
        [{"hotkey": f"m{n}", "commit_block": n, "score": DICE.random()} for n in miners]
        for _ in range(200)
    )
    write(
        "reign.json",
        [{"params": {}, "epochs": [{"candidates": each, "deregistered": []} for each in entries]}],
    )
    yield "100 miners", "reign replay reign.json --json"


def arena(times: int) -> Commands:
    """Its entries all wait at first, and each then takes the crown."""
    write(
        "suite/play.sh",
        ["""echo "{\\"score\\": $(cat $DETHRONE_ENTRY/*)}" >$DETHRONE_OUT/result.json"""],
    )
    write("suite/suite.toml", ["tasks = ['a']\nruns = 2", "evaluator.command = ['sh', 'play.sh']"])
    dethrone("init arena --lane units --suite suite")
    write(
        "arena/dethrone.toml", ["lane = 'units'\nunits.suite = '../suite'\ncrown.rule = 'higher'"]
    )
    for number in range(90 * times):
        write("entry", [number / 1000])
        dethrone(f"submit entry --entrant e{number} --arena arena")
    write("entry", [1])
    yield "90 waiting", "submit entry --entrant last --arena arena"
    yield "90 waiting", "status --arena arena"
    yield "90 waiting", "preflight --arena arena"
    yield "90 waiting", "run --drain --arena arena"
    yield "90 reigns", "weights --dry-run --arena arena"
    yield "90 reigns", "verify arena"
    yield "90 reigns", "export site --arena arena"


def costs(times: int) -> list[tuple[str, str, Cost]]:
    """A small process starts each command, since a peak of memory is inherited."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        commands = (each for part in (search, rank, units, rules, arena) for each in part(times))
        with multiprocessing.get_context("spawn").Pool(1) as small:
            return [
                (job, command, small.apply(measure, command.split(), {"runs": 1}))
                for job, command in commands
            ]


if __name__ == "__main__":
    for (job, command, small), (_, _, large) in zip(costs(1), costs(10)):
        cpu, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
        name = " ".join(command.split()[:3])
        print(f"{name:<36.36} {job:<24}", end="")
        print(f"{small.cpu:.3f} s of CPU, times {cpu:.1f}; memory times {memory:.1f}")
