"""Benchmarks of the units lane. Build first: cargo build --release --features nats

python3 benches/units.py overhead | speedup | large | stopping
"""

from __future__ import annotations

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import BINARY, measure

PLAY = """echo '{"success": true}' >$DETHRONE_OUT/result.json"""
WITH_FILES = """cd $DETHRONE_OUT; echo $$ $DETHRONE_UNIT >clip.mp4
scenes=${DETHRONE_SCENE_SEEDS:-0} demos=${DETHRONE_DEMO_SEEDS:-0}
printf '{"scene_seed": %s, "demo_seed": %s, "success": true, "media": ["clip.mp4"]}' \\
  ${scenes%%,*} ${demos%%,*} >result.json"""


def dethrone(*arguments: object) -> str:
    command = [BINARY, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def arena(
    script: str, crown: str, runs: int, workers: int = 0, prepare: bool = False
) -> Iterator[tuple[Path, list[subprocess.Popen[bytes]]]]:
    """Sixteen tasks, with a server and that many one-slot workers if there are any."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tasks = json.dumps([f"task{number}" for number in range(16)])
        evaluator = f"command = ['sh', 'evaluator.sh']\nprepare = {json.dumps(prepare)}"
        (root / "suite.toml").write_text(
            f"tasks = {tasks}\nruns = {runs}\n[evaluator]\n{evaluator}"
        )
        (root / "evaluator.sh").write_text(script)
        dethrone("init", root, "--lane", "units", "--suite", root / "suite.toml")
        settings = f"lane = 'units'\nunits.suite = 'suite.toml'\ncrown = {{ {crown} }}\n"
        if workers:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
            settings += f"workers.url = '127.0.0.1:{port}'"
            server = ("nats-server", "-js", "-sd", root / "nats", "-a", "127.0.0.1", "-p", port)
            stack.enter_context(running(*server))
            time.sleep(1)
        (root / "dethrone.toml").write_text(settings)
        worker = (BINARY, "worker", "--arena", root)
        fleet = [stack.enter_context(running(*worker)) for _ in range(workers)]
        time.sleep(1 if workers else 0)
        yield root, fleet


def duel(root: Path) -> tuple[float, int]:
    """The wall time of a whole `run`, and the units that counted."""
    for name in ("alder", "birch"):
        (root / name).write_text(name)
        dethrone("submit", root / name, "--entrant", name, "--arena", root)
    wall = measure("run", "--arena", str(root), "--drain", runs=1).wall
    verdict = json.loads((root / "ledger/index-0000.jsonl").read_text().splitlines()[-1])
    return wall, sum(verdict[outcome] for outcome in ("wins", "losses", "ties"))


def bare_call(root: Path) -> float:
    """What one call of the evaluator takes with no engine around it, into a fresh folder."""
    start, calls = time.perf_counter(), 500
    for number in range(calls):
        (root / "bare" / str(number)).mkdir(parents=True)
        environment = {"DETHRONE_OUT": str(root / "bare" / str(number))}
        os.waitpid(os.posix_spawnp("sh", ["sh", f"{root}/evaluator.sh"], environment), 0)
    return (time.perf_counter() - start) / calls


def overhead() -> None:
    rules = {
        "one round of 640": ("rule = 'margin'", 40),
        "40 rounds of 16": ("rule = 'band', rounds = 40", 1),
    }
    for workers in (0, 1):
        for prepare in (False, True):
            for name, (crown, runs) in rules.items():
                costs = []
                for _ in range(3):
                    script = WITH_FILES if prepare else PLAY
                    with arena(script, crown, runs, workers, prepare) as (root, _):
                        wall, units = duel(root)
                        costs.append(wall / units - (2 + prepare) * bare_call(root))
                where = "through NATS" if workers else "locally"
                kind = "prepare, two plays and three clips" if prepare else "two plays"
                print(f"{where}, {kind}, {name}: {statistics.median(costs) * 1000:.1f} ms a unit")


def speedup() -> None:
    """One worker could at best sleep through every play in turn, which is taken as linear."""
    for crown, runs in (("rule = 'margin'", 10), ("rule = 'sequential'", 1)):
        with arena(f"sleep 1; {PLAY}", crown, runs, workers=16) as (root, _):
            wall, units = duel(root)
            print(f"{crown}: {units} units in {wall:.1f} s, {2 * units / 16 / wall:.1%} of linear")


def large() -> None:
    check = "[ $(wc -c <$DETHRONE_ENTRY/weights) = 1000000000 ] || exit 1"
    with arena(f"{check}; {PLAY}", "rule = 'margin'", 1, workers=1) as (root, (worker,)):
        for name in ("alder", "birch"):
            with (root / "weights").open("wb") as file:
                file.writelines(os.urandom(1_000_000) for _ in range(1000))
            entry = (str(root / "weights"), "--entrant", name)
            submit = measure("submit", *entry, "--arena", str(root), runs=1)
        run = measure("run", "--arena", str(root), "--drain", runs=1)
        verify = measure("verify", str(root), runs=1)
        for name, cost in (("submit", submit), ("run", run), ("verify", verify)):
            print(f"{name}: {cost.wall:.1f} s, {cost.megabytes:.0f} MB")
        print(f"worker: {peak_megabytes(worker):.0f} MB")


def stopping() -> None:
    """Resamples the example's own units, and sizes a z test to the same two error rates."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        dethrone(
            "demo",
            "--lane",
            "units",
            "--seed",
            1,
            "--rule",
            "band",
            "--rounds",
            300,
            "--out",
            out / "duel",
        )
        dethrone("init", out / "arena", "--lane", "units")
        played = json.loads((out / "duel/epochs.json").read_text())
        leads = [each["challenger"] - each["king"] for each in played["epochs"]]
        lead, spread, tasks = statistics.mean(leads), statistics.stdev(leads), len(played["tasks"])
        print(f"{len(leads)} rounds: the lead is {lead:.3f}, with deviation {spread:.3f} a round")
        scores = ("--arena", out / "arena", "--scores", out / "duel/epochs.json")
        gains = ("--gains", f"0.1,{lead}", "--reigns", 5000)
        found = json.loads(dethrone("crown", "calibrate", *scores, *gains, "--json"))
    false, power = found["copy"]["crowned"], found["gains"][0]["crowned"]
    z = statistics.NormalDist().inv_cdf
    fixed = ((z(1 - false) + z(power)) * spread / 0.1) ** 2
    print(f"fixed size, {false:.1%} false crowns, {power:.1%} power: {fixed * tasks:.0f} units")
    for trial in (found["copy"], *found["gains"]):
        units, crowned = trial["mean_units"], trial["crowned"]
        print(f"sequential, lead {trial['gain']:.2f}: {units:.0f} units, {crowned:.1%} crowned")


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (overhead, speedup, large, stopping)}
    benchmarks.get("".join(sys.argv[1:]), lambda: sys.exit(__doc__))()
