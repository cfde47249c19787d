"""An arena under random `kill -9` and a failing judge. Build first: cargo build --release

python3 benches/soak.py [DUELS]

Entries are uploaded, a season closes and the key is rotated, while each process is killed.
The last quarter is played by one process, so that a leak would show.
It exits with 1 if a check fails.
"""

from __future__ import annotations

import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from arena import dethrone, variant
from measure import BINARY, CHALLENGER, KING

DICE = random.Random(1)
QUIET = subprocess.DEVNULL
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


def create(arena: Path, duels: int, port: int) -> None:
    """An arena with a King, whose first season ends about a third of the way through."""
    subprocess.run([BINARY, "init", arena], check=True, capture_output=True)
    ends = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 2 * duels))
    (arena / "dethrone.toml").write_text(
        f'[search]\njudge_url = "http://127.0.0.1:{port}/v1"\njudge_model = "fake"\n'
        "[queue]\ntries = 1000\nretry_seconds = 1\nkeep_duels = 5\n"
        '[inbox]\nregistration = "open"\nnew_names_an_hour = 100000\n'
        f'[season]\nends = {ends}\ndays = 30\nsources = "after_season"\n'
    )
    dethrone("submit", KING, "--entrant", "e0", "--arena", str(arena))
    dethrone("run", "--drain", "--arena", str(arena))


def upload(duels: int, address: str) -> None:
    """Sends each entry until it is acknowledged, and never again."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {f"XDG_{name}_HOME": home for name in ("CONFIG", "CACHE")}
        for number in range(1, duels + 1):
            with tempfile.TemporaryDirectory() as folder:
                entry = variant((KING, CHALLENGER)[number % 2], number, Path(folder))
                options = ["--entrant", f"e{number}", "--arena", f"http://{address}"]
                command = [BINARY, "submit", entry, *options]
                ran = subprocess.run(command, env=environment, capture_output=True)
                while ran.returncode == 3:
                    ran = subprocess.run(command, env=environment, capture_output=True)
                if ran.returncode:
                    raise RuntimeError(f"e{number}: {ran.stdout!r} {ran.stderr!r}")


def operate(arena: Path, address: str, is_over: threading.Event) -> int:
    """Serves, approves near copies and rotates the key. It returns how many processes it killed."""
    at, kills = ("--arena", str(arena)), 0
    while not is_over.is_set():
        serve = subprocess.Popen([BINARY, "serve", *at, "--listen", address], stdout=QUIET)
        for waiting in dethrone("status", *at)["queue"]:
            if waiting["state"] == "review":
                subprocess.run([BINARY, "approve", waiting["entrant"], *at], capture_output=True)
        rotation = subprocess.Popen([BINARY, "rotate-key", *at], stdout=QUIET, stderr=QUIET)
        for process, longest in ((rotation, 0.06), (serve, 8)):
            time.sleep(DICE.uniform(0, longest))
            process.kill()
            kills += process.wait() < 0
    return kills


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def soak(folder: Path, duels: int) -> bool:
    arena, server, kills = folder / "arena", Server(("127.0.0.1", 0), Judge), 0
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (folder / "tmp").mkdir()
    create(arena, duels, server.server_port)
    first_key = json.loads((arena / "ledger/manifest.json").read_bytes())["signed"]["key"]
    (folder / "checkpoint").write_bytes((arena / "ledger/checkpoint").read_bytes())

    def start() -> subprocess.Popen[bytes]:
        environment = os.environ | {"TMPDIR": str(folder / "tmp")}
        command = [BINARY, "run", "--arena", str(arena)]
        return subprocess.Popen(command, env=environment, stderr=QUIET)

    address, is_over = free_address(), threading.Event()
    with ThreadPoolExecutor() as threads:
        operator = threads.submit(operate, arena, address, is_over)
        entrants = threads.submit(upload, duels, address)
        try:
            while count(arena, "duel") < duels * 3 // 4 or count(arena, "entry") <= duels:
                run = start()
                time.sleep(DICE.uniform(0, 20))
                if run.poll() is not None:
                    sys.exit(f"run stopped by itself, with {run.returncode}")
                run.kill()
                run.wait()
                kills += 1
                if entrants.done():
                    entrants.result()
            entrants.result()
            time.sleep(10)
        finally:
            is_over.set()
        other_kills = operator.result()
    run, samples = start(), list[Sample]()
    while not samples or samples[-1].duels < duels:
        time.sleep(0.5)
        samples.append(sample(run, folder))
    time.sleep(1)
    idle = sample(run, folder)
    run.terminate()
    run.wait()

    print(f"{kills} kills, {Judge.failures} failed requests, {count(arena, 'deferral')} deferrals")
    print(f"{other_kills} kills of serve and rotate-key, {count(arena, 'rotate')} rotations")
    for name, part in (
        ("first", samples[: len(samples) // 3 + 1]),
        ("last", samples[-len(samples) // 3 :]),
    ):
        print(f"peaks in the {name} third of the long run:", Sample(*map(max, zip(*part))))
    print("idle:", idle)
    verdicts = [each for each in records(arena) if each["kind"] == "duel"]
    known = ("--key", first_key, "--checkpoint", str(folder / "checkpoint"))
    checks = {
        "each entry has one verdict": Counter(each["challenger"]["entrant"] for each in verdicts)
        == Counter(f"e{number}" for number in range(1, duels + 1)),
        "some outage deferred a duel": count(arena, "deferral") > 0,
        "each was dealt once": count(arena, "deal") == duels,
        "each upload was recorded once": count(arena, "entry") == duels + 1,
        "the season closed once": count(arena, "season") == 1,
        "the key was rotated": count(arena, "rotate") > 0,
        "the ledger verifies from its first key": dethrone("verify", str(arena), *known)["ok"],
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
