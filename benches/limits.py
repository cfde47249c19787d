"""Goes past the limits on files, under a cap of 1 GiB and 10 s. Build first: cargo build --release

python3 benches/limits.py

It exits with 1 unless each is refused with a message that names the limit.
"""

from __future__ import annotations

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import BINARY, ROOT

MIB = 1 << 20
NESTED = "[" * 500_000
Make = Callable[[Path], object]


def sized(mib: float) -> Make:
    def make(path: Path) -> None:
        path.touch()
        os.truncate(path, int(mib * MIB) + 1)

    return make


def text(content: str) -> Make:
    return lambda path: path.write_text(content)


def files(count: int) -> Make:
    return lambda path: [Path(f"{path}{number}.py").write_text("") for number in range(count)]


def endless(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.symlink_to("/dev/zero")


def suite(script: str, more: str = "tasks = ['a']") -> Make:
    return text(f"{more}\nevaluator.command = ['sh', '-c', {json.dumps(script)}]")


def collection(queries: int) -> Make:
    def make(path: Path) -> None:
        (path / "qrels").mkdir(parents=True)
        (path / "corpus.jsonl").write_text('{"_id": "d", "text": "a"}')
        rows = (f'{{"_id": "{number}", "text": "a"}}\n' for number in range(queries))
        (path / "queries.jsonl").write_text("".join(rows))
        (path / "qrels/test.tsv").write_text("".join(f"{n}\td\t1\n" for n in range(queries)))

    return make


def full_queue(path: Path) -> None:
    subprocess.run([BINARY, "init", path, "--lane", "rank"], check=True, capture_output=True)
    for number in range(1001):
        (path / "kit.yaml").write_text(f"retrieval: {{recency: {{half_life_days: {number + 1}}}}}")
        submit = f"submit kit.yaml --entrant e{number}" if number < 1000 else "status"
        subprocess.run([BINARY, *submit.split()], cwd=path, check=True, capture_output=True)


def weights(path: Path) -> None:
    path.write_bytes((16 * MIB + 1).to_bytes(8, "little") + b" " * 17 * MIB)
    Path(path.parent, "shapes.json").write_text('{"bias": [4]}')
    suite("", "tasks = ['a']\nentry.tensors = 'shapes.json'")(path.parent / "suite.toml")


SUITE, SETTINGS, RUN = "units/suite/suite.toml", "a/dethrone.toml", "run --drain --arena a"
MATH = "lane = 'bench'\n[[bench.benchmarks]]\nname = 'math'\nweight = 1\npath = '../math.jsonl'\n"
LONG_QUESTION = json.dumps({"question": "a " * 20_000, "answer": "#### 1"})
CLIPS = """cd $DETHRONE_OUT; touch $(seq 101)
echo "{\\"success\\": true, \\"media\\": [$(seq -f '"%g"' -s , 101)]}" >result.json"""
DUEL = "duel search/king search/challenger"
RANK = "duel rank/king rank/challenger --lane rank"
UNITS = "duel units/king units/challenger --lane units --corpus units/suite"
PROVE = "bench prove bench/king --hotkey a --arena bench-arena"

# The file, what is put there, the command, and words of the refusal.
CASES: list[tuple[str, Make, str, str]] = [
    (SETTINGS, sized(1), RUN, "1 MiB"),
    (SETTINGS, endless, RUN, "1 MiB"),
    (SETTINGS, text("a = " + NESTED), RUN, "recurs"),
    ("f", sized(512), f"{DUEL} --corpus f", "512 MiB"),
    ("f", text(NESTED), f"{DUEL} --corpus f", "neither JSON"),
    ("f", sized(1024), "search questions snapshot f --out g", "1024 MiB"),
    ("pool.jsonl", sized(1024), "search questions deal pool.jsonl --seed 1", "limit"),
    ("f", sized(128), "search score f", "128 MiB"),
    ("f", text('{"answers": {"a": ' + NESTED), "search score f", "recursion"),
    ("f", sized(1), "search combine f", "1 MiB"),
    ("search/king/big", sized(16), DUEL, "16 MiB"),
    ("search/king/f", files(1000), DUEL, "1000"),
    ("search/king/helpers/f", files(16), "check search/king", "file-count"),
    ("search/king/agent.py", sized(0.125), "check search/king", "file-size"),
    ("search/king/agent.py", text("a = " + "[" * 60_000), "check search/king", "nest"),
    ("search/king/agent.py", text("a = 1" + "+1" * 60_000), "check search/king", "nest"),
    ("f", sized(4096), "rank eval --qrels f --run f", "4096 MiB"),
    ("rank/king/strategy.py", sized(4), RANK, "131072"),
    ("f.yaml", sized(1 / 256), "check f.yaml --lane rank", "4096"),
    ("f.yaml", text("[" * 4000), "check f.yaml --lane rank", "recursion"),
    ("f", text(""), f"{RANK} --seeds 1001", "1000"),
    (SUITE, sized(1), UNITS, "1 MiB"),
    ("units/king/weights", sized(8192), UNITS, "MiB"),
    ("bench/king/source.py", sized(0.125), PROVE, "128 KiB"),
    ("bench/king/weights.bin", sized(64), PROVE, "64 MiB"),
    ("data/gsm8k/test.jsonl", sized(256), "init b --lane bench --corpus data", "256 MiB"),
    ("math.jsonl", text(LONG_QUESTION), "run --drain --arena math", "32 KiB"),
    ("f", sized(256), "reign replay f", "256 MiB"),
    ("f", sized(64), "crown decide f", "64 MiB"),
    ("f", text(""), f"{DUEL} --epochs 100001", "1..=100000"),
    ("f", sized(1), "attest verify f --collateral f", "1 MiB"),
    ("f", sized(256), "verify a --chain f", "256 MiB"),
    ("f", sized(16), "verify a --spec f", "16 MiB"),
    ("f", sized(1), "verify a --checkpoint f", "1 MiB"),
    ("a/ledger/index-0000.jsonl", sized(64), "verify a", "limit"),
    ("a/ledger/index-0000.jsonl", endless, "verify a", "index-0000"),
    ("a/ledger/index-0000.jsonl", text('{"act":' + NESTED + "\n"), "verify a", "recursion"),
    ("a/ledger/head.json", sized(64), "verify a", "limit"),
    ("f", sized(4), "attest verify rows --collateral f", "4 MiB"),
    ("beir", collection(50_001), f"{RANK} --corpus beir", "50000"),
    ("beir", collection(2), f"{RANK} --corpus beir --pool 1001", "1000"),
    (SUITE, suite("", f"tasks = {[str(n) for n in range(1001)]}"), UNITS, "1000"),
    (SUITE, suite("", "tasks = ['a']\nruns = 10001"), UNITS, "10000"),
    (SUITE, suite(""), f"{UNITS} --parallel 1025", "1024"),
    (SUITE, suite("truncate -s 2M $DETHRONE_OUT/result.json"), UNITS, "1 MiB"),
    (SUITE, suite(CLIPS), UNITS, "100"),
    ("units/king/f", files(1000), UNITS, "1000"),
    ("w/model.safetensors", weights, "check w/model.safetensors --lane units --suite w", "16 MiB"),
    (SETTINGS, text(f"{MATH}[bench]\ntasks = 257"), RUN, "256"),
    (SETTINGS, text(f"{MATH}scored = 20001"), RUN, "20000"),
    (SETTINGS, text(f"{MATH}[bench.seats]\nchain_size = 101"), RUN, "100"),
    (SETTINGS, text("reign.champions = 101"), RUN, "100"),
    (SETTINGS, text("crown = { rule = 'band', units = 100001 }"), RUN, "100000"),
    ("f", text(""), f"deal --duel-id {'0' * 64} --task a --runs 100001", "100000"),
    ("f", text(""), f"submit search/king --arena a --entrant {'e' * 65}", "64"),
    ("full", full_queue, "submit full/kit.yaml --entrant last --arena full", "1000"),
    ("full", full_queue, f"withdraw e1 --arena full --reason {'e' * 501}", "500"),
]


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refuses(folder: Path, name: str, make: Make, command: str, words: str) -> bool:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    make(path)
    start, arguments = time.perf_counter(), [BINARY, *command.split()]
    ran = subprocess.run(arguments, cwd=folder, capture_output=True, timeout=10, preexec_fn=cap)
    said = (ran.stdout + ran.stderr).decode()
    passed = ran.returncode in (1, 2, 3) and words in said
    took = time.perf_counter() - start
    print(f"{'ok' if passed else 'FAILED':<6} {took:.2f} s  {name}: {command:.80}")
    if not passed:
        print(f"  exit {ran.returncode}: {said[:300]}")
    return passed


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clean = shutil.copytree(ROOT / "examples", Path(scratch, "clean"))
        (clean / "data/mmlu").mkdir(parents=True)
        (clean / "data/mmlu/a_test.csv").write_text("q,a,b,c,d,A\n")
        (clean / "rows").write_text('{"question": "Why?"}')
        sums = ({"question": f"What is {n} + 1?", "answer": f"#### {n + 1}"} for n in range(600))
        (clean / "math.jsonl").write_text("\n".join(map(json.dumps, sums)))
        pool = "search questions snapshot rows --out pool.jsonl"
        for init in ("init a", "init math", "init bench-arena --lane bench", pool):
            subprocess.run([BINARY, *init.split()], cwd=clean, check=True, capture_output=True)
        (clean / "math/dethrone.toml").write_text(MATH)
        copies = (shutil.copytree(clean, Path(scratch, str(n))) for n in range(len(CASES)))
        results = [refuses(copy, *case) for copy, case in zip(copies, CASES)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
