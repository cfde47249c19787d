"""Goes past the limits on files, under a cap of 1 GiB and 10 s. Build first: cargo build --release

python3 benches/limits.py

It exits with 1 unless each is refused with a message that names the limit.
"""

from __future__ import annotations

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


DUEL = "duel search/king search/challenger"
RANK = "duel rank/king rank/challenger --lane rank"
UNITS = "duel units/king units/challenger --lane units --corpus units/suite"
PROVE = "bench prove bench/king --hotkey a --arena bench-arena"

# The file, what is put there, the command, and words of the refusal.
CASES: list[tuple[str, Make, str, str]] = [
    ("a/dethrone.toml", sized(1), "run --drain --arena a", "1 MiB"),
    ("a/dethrone.toml", endless, "run --drain --arena a", "1 MiB"),
    ("a/dethrone.toml", text("a = " + NESTED), "run --drain --arena a", "recurs"),
    ("f", sized(512), f"{DUEL} --corpus f", "512 MiB"),
    ("f", text(NESTED), f"{DUEL} --corpus f", "a JSON object"),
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
    ("rank/king/strategy.py", sized(4), RANK, "4 MiB"),
    ("f.yaml", sized(1 / 256), "check f.yaml --lane rank", "4096"),
    ("f.yaml", text("[" * 4000), "check f.yaml --lane rank", "recursion"),
    ("f", text(""), f"{RANK} --seeds 1001", "1000"),
    ("units/suite/suite.toml", sized(1), UNITS, "1 MiB"),
    ("units/king/weights", sized(8192), UNITS, "MiB"),
    ("bench/king/source.py", sized(0.125), PROVE, "128 KiB"),
    ("bench/king/weights.bin", sized(64), PROVE, "64 MiB"),
    ("data/gsm8k/test.jsonl", sized(256), "init b --lane bench --corpus data", "256 MiB"),
    ("f", sized(256), "reign replay f", "256 MiB"),
    ("f", sized(64), "crown decide f", "64 MiB"),
    ("f", text(""), f"{DUEL} --epochs 1001", "1..=1000"),
    ("f", sized(1), "attest verify f --collateral f", "1 MiB"),
    ("f", sized(256), "verify a --chain f", "256 MiB"),
    ("f", sized(16), "verify a --spec f", "16 MiB"),
    ("f", sized(1), "verify a --checkpoint f", "1 MiB"),
    ("a/ledger/index-0000.jsonl", sized(64), "verify a", "limit"),
    ("a/ledger/index-0000.jsonl", endless, "verify a", "index-0000"),
    ("a/ledger/index-0000.jsonl", text('{"act":' + NESTED + "\n"), "verify a", "recursion"),
    ("a/ledger/head.json", sized(64), "verify a", "limit"),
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
    passed = ran.returncode in (1, 2) and words in said
    print(
        f"{'ok' if passed else 'FAILED':<6} {time.perf_counter() - start:.2f} s  {name}: {command}"
    )
    if not passed:
        print(f"  exit {ran.returncode}: {said[:300]}")
    return passed


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clean = shutil.copytree(ROOT / "examples", Path(scratch, "clean"))
        (clean / "data/mmlu").mkdir(parents=True)
        (clean / "data/mmlu/a_test.csv").write_text("q,a,b,c,d,A\n")
        (clean / "rows").write_text('{"question": "Why?"}')
        pool = "search questions snapshot rows --out pool.jsonl"
        for init in ("init a", "init bench-arena --lane bench", pool):
            subprocess.run([BINARY, *init.split()], cwd=clean, check=True, capture_output=True)
        copies = (shutil.copytree(clean, Path(scratch, str(n))) for n in range(len(CASES)))
        results = [refuses(copy, *case) for copy, case in zip(copies, CASES)]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
