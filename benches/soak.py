"""Search duels under random `kill -9` and a failing judge. Build first: cargo build --release

python3 benches/soak.py [DUELS]

The last quarter is played by one process, so that a leak would show.
It exits with 1 if a check fails.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from arena import dethrone, variant
from measure import BINARY, CHALLENGER, KING

DICE = random.Random(1)
VERDICT = json.dumps({"choices": [{"message": {"content": "Verdict: HIGH"}}]}).encode()


class Judge(BaseHTTPRequestHandler):
    """It fails one request in two hundred, and now and then all of them for twelve seconds."""

    down_until, failures = 0.0, 0

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        if DICE.random() < 0.001:
            Judge.down_until = time.monotonic() + 12
        status = 200
        if time.monotonic() < Judge.down_until or DICE.random() < 0.005:
            Judge.failures += 1
            status = DICE.choice([0, 429, 500, 503])
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(VERDICT if status == 200 else b"broken")

    def log_message(self, *_: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_: Any) -> None:
        """A killed arena leaves its requests unread."""


class Sample(NamedTuple):
    duels: int
    megabytes: int
    descriptors: int
    processes: int
    temporary_files: int


def records(arena: Path) -> list[Any]:
    parts = sorted(arena.glob("ledger/index-*.jsonl"))
    lines = (line for part in parts for line in part.read_text().splitlines(keepends=True))
    return [json.loads(line) for line in lines if line.endswith("\n")]


def count(arena: Path, kind: str) -> int:
    return sum(record["kind"] == kind for record in records(arena))


def processes(folder: Path) -> int:
    """Those that work in `folder`, or name it."""
    found = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_text() + os.readlink(process / "cwd")
        except (OSError, ValueError):
            continue
        found += str(folder) in words
    return found


def sample(run: subprocess.Popen[bytes], folder: Path) -> Sample:
    pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
    scratch = [folder / "tmp", folder / "arena/private/work"]
    return Sample(
        count(folder / "arena", "duel"),
        pages * os.sysconf("SC_PAGESIZE") // 10**6,
        len(os.listdir(f"/proc/{run.pid}/fd")),
        processes(folder),
        sum(len(files) for each in scratch for _, _, files in os.walk(each)),
    )


def fill(arena: Path, duels: int, port: int) -> None:
    subprocess.run([BINARY, "init", arena], check=True, capture_output=True)
    judge = f'judge_url = "http://127.0.0.1:{port}/v1"\njudge_model = "fake"'
    queue = "tries = 1000\nretry_seconds = 1\nkeep_duels = 5"
    (arena / "dethrone.toml").write_text(f"[search]\n{judge}\n[queue]\n{queue}\n")
    at = ("--arena", str(arena))
    for number in range(duels + 1):
        with tempfile.TemporaryDirectory() as folder:
            entry = variant((KING, CHALLENGER)[number % 2], number, Path(folder))
            if dethrone("submit", entry, "--entrant", f"e{number}", *at)["status"] == "review":
                subprocess.run([BINARY, "approve", f"e{number}", *at], capture_output=True)


def soak(folder: Path, duels: int) -> bool:
    arena, server, kills = folder / "arena", Server(("127.0.0.1", 0), Judge), 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (folder / "tmp").mkdir()
    fill(arena, duels, server.server_port)

    def start() -> subprocess.Popen[bytes]:
        environment = os.environ | {"TMPDIR": str(folder / "tmp")}
        command = [BINARY, "run", "--arena", str(arena)]
        return subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)

    while count(arena, "duel") < duels * 3 // 4:
        run = start()
        time.sleep(DICE.uniform(0, 20))
        if run.poll() is not None:
            sys.exit(f"run stopped by itself, with {run.returncode}")
        run.kill()
        run.wait()
        kills += 1
    run, samples = start(), list[Sample]()
    while not samples or samples[-1].duels < duels:
        time.sleep(0.5)
        samples.append(sample(run, folder))
    time.sleep(1)
    idle = sample(run, folder)
    run.terminate()
    run.wait()

    print(f"{kills} kills, {Judge.failures} failed requests, {count(arena, 'deferral')} deferrals")
    for name, part in (
        ("first", samples[: len(samples) // 3 + 1]),
        ("last", samples[-len(samples) // 3 :]),
    ):
        print(f"peaks in the {name} third of the long run:", Sample(*map(max, zip(*part))))
    print("idle:", idle)
    verdicts = [each for each in records(arena) if each["kind"] == "duel"]
    checks = {
        "each entry has one verdict": Counter(each["challenger"]["entrant"] for each in verdicts)
        == Counter(f"e{number}" for number in range(1, duels + 1)),
        "some outage deferred a duel": count(arena, "deferral") > 0,
        "each was dealt once": count(arena, "deal") == duels,
        "the ledger verifies": dethrone("verify", str(arena))["ok"],
        "no process is left": processes(folder) == 0,
        "no temporary file is left": idle.temporary_files == 0,
    }
    for name, holds in checks.items():
        print("ok    " if holds else "FAILED", name)
    return all(checks.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        passed = soak(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200)
    sys.exit(0 if passed else 1)
