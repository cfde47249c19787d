"""Measures audits and the ledger. Build first with `cargo build --release`.

python3 benches/arena.py published           auditing a Vector store, beside plain Python
python3 benches/arena.py duels DIR [COUNT]   auditing search duels, played into DIR if need be
python3 benches/arena.py rank DIR [COUNT]    the same for rank duels on the memory benchmark
python3 benches/arena.py scale               submit, status and appending at 100,000 records
"""

from __future__ import annotations

import hashlib
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import BINARY, CHALLENGER, KING, ROOT, measure, median, run_once, show
from plain_audit import hashed

TASKS, RUNS, TIME = [f"task_{number}" for number in range(16)], 10, "2026-01-01T00:00:00Z"


def dethrone(*arguments: str) -> Any:
    return json.loads(subprocess.run([BINARY, *arguments, "--json"], capture_output=True).stdout)


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def published_units(store: Path, duel_id: str, entropy: str, is_genesis: bool) -> list[Any]:
    def clip() -> str:
        content = random.randbytes(256)
        name = hashlib.sha256(content).hexdigest()
        write(store / "media" / name[:2] / f"{name}.mp4", content)
        return name

    tasks = [word for task in TASKS for word in ("--task", task)]
    deal = dethrone("deal", "--duel-id", duel_id, "--entropy", entropy, "--runs", str(RUNS), *tasks)
    rows = []
    for unit in deal["units"]:
        row = {"unit_id": unit["unit_id"], "task": unit["task"], "void": False, "outcome": "tie"}
        row |= {"scene_seed": unit["scene_seeds"][0], "prompt_sha256": duel_id}
        for side, plays in (("king", True), ("challenger", not is_genesis)):
            played = {"success": True, "steps": 100, "video": plays and clip(), "error": None}
            row |= {f"{side}_{name}": value if plays else None for name, value in played.items()}
        rows.append(row | {"demo_video": clip()})
    return rows


def published_event(store: Path, block: int, king: Any, challenger: Any) -> Any:
    kind = "duel" if challenger else "genesis"
    entrant, rival = (challenger, king) if challenger else (king, {})
    fields = [entrant["key"], entrant["revision"]]
    duel_id = hashed(1, *fields, rival.get("key", "none"), rival.get("revision", "none"))
    seed = {"block": block, "hash": f"0x{hashed(block)}"}
    rates = dict.fromkeys([*TASKS, "average"], 1.0)
    verdict = {"reason": "short-of-margin", "delta_points": 0.0} if challenger else {"reason": kind}
    return {
        "event_id": hashed("event", kind, block, duel_id),
        "duel_id": duel_id,
        "kind": kind,
        "block": block,
        "spec_version": 1,
        "runs_per_task": RUNS,
        "finished_at": TIME,
        "dethroned": False,
        "seed": seed,
        "king": king,
        "challenger": challenger,
        "scores": {"king": rates, "challenger": challenger and rates},
        "verdict": verdict | {"void_fraction": 0.0},
        "units": published_units(store, duel_id, f"{block}:{seed['hash']}", not challenger),
    }


def published() -> None:
    def ref(number: int) -> Any:
        repo, revision = f"owner/model-{number}", hashed(number)[:40]
        return {"key": hashed(f"{repo}@{revision}")[:16], "repo": repo, "revision": revision}

    with tempfile.TemporaryDirectory() as folder:
        store, king, records, chain = Path(folder), ref(1), [], {}
        for seq in range(1, 202):
            event = published_event(store, seq, king, ref(seq) if seq > 1 else None)
            write(store / f"events/{event['event_id']}.json", json.dumps(event, indent=2).encode())
            shared = ("block", "event_id", "kind", "finished_at", "dethroned", "king", "challenger")
            record = {name: event[name] for name in shared} | {"seq": seq, "king_score": 1.0}
            record |= {"challenger_score": 1.0 if seq > 1 else None, "ties": len(event["units"])}
            records.append(record | {"wins": 0, "losses": 0, "void": 0})
            chain[seq] = event["seed"]["hash"]
        lines = (json.dumps(each, sort_keys=True, separators=(",", ":")) + "\n" for each in records)
        write(store / "index-0000.jsonl", "".join(lines).encode())
        seat = {"place": 1, "hotkey": None, "share": 1.0, "crowned_at": TIME}
        crown = {"margin": 3.0, "max_void": 0.2}
        files = {
            "manifest": {"schema": 6},
            "head": {"seq": len(records), "block": len(records), "king": king},
            "champions": {
                "split": [1.0],
                "lane_share": 1.0,
                "champions": [king | seat | {"event_id": records[0]["event_id"]}],
            },
            "spec": {"version": 1, "tasks": TASKS, "runs_per_task": RUNS, "crown": crown},
            "chain": chain,
        }
        for name, document in files.items():
            write(store / f"{name}.json", json.dumps(document).encode())
        plain = [sys.executable, str(ROOT / "benches/plain_audit.py"), folder]
        turns = [(run_once([BINARY, "verify", folder]), run_once(plain)) for _ in range(7)]
        ours, theirs = (median(list(costs)) for costs in zip(*turns))
        show("verify", ours)
        show("plain Python", theirs)
        print(f"ratio of wall times {theirs.wall / ours.wall:.1f}")


def variant(example: str, number: int, folder: Path) -> str:
    shutil.copytree(example, folder, dirs_exist_ok=True)
    with (folder / "agent.py").open("a") as source:
        source.write(f"\nVARIANT = abs({number})\n")
    return str(folder)


def duels(arena: str, count: str = "1000") -> None:
    if not Path(arena).exists():
        subprocess.run([BINARY, "init", arena], check=True)
        Path(arena, "dethrone.toml").write_text("crown.rule = 'higher'")
    at = ("--arena", arena)
    done = dethrone("verify", arena)["duels"]
    for number in range(done, int(count) + 1 if done < int(count) else 0):
        with tempfile.TemporaryDirectory() as folder:
            entry = variant((KING, CHALLENGER)[number % 2], number, Path(folder))
            if dethrone("submit", entry, "--entrant", f"e{number}", *at)["status"] == "review":
                subprocess.run([BINARY, "approve", f"e{number}", *at], capture_output=True)
        dethrone("run", "--drain", *at)
    show(f"verify {dethrone('verify', arena)['duels']} duels", measure("verify", arena, runs=3))


def rank(arena: str, count: str = "100") -> None:
    if not Path(arena).exists():
        subprocess.run([BINARY, "init", arena, "--lane", "rank"], check=True)
        with tempfile.TemporaryDirectory() as folder:
            entry = Path(folder, "strategy.py")
            for number in range(int(count) + 1):
                entry.write_text(f"def rank(query, pool, *, limit): return [] * {number}\n")
                dethrone("submit", str(entry), "--entrant", f"e{number}", "--arena", arena)
        dethrone("run", "--drain", "--arena", arena)
    show(f"verify {dethrone('verify', arena)['duels']} duels", measure("verify", arena, runs=3))


def scale() -> None:
    def fill(arena: Path, records: int) -> None:
        bench = ["cargo", "bench", "-q", "-p", "dethrone-arena", "--bench", "fill", "--"]
        subprocess.run([*bench, str(arena), str(records)], check=True)

    # Filled in memory, where syncing is free, and measured on the disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as fast, tempfile.TemporaryDirectory() as disk:
        subprocess.run([BINARY, "init", fast], check=True, capture_output=True)
        for records in (100, 99_900):
            fill(Path(fast), records)
            arena = shutil.copytree(fast, Path(disk, str(records)))
            subprocess.run(["sync"], check=True)
            fill(arena, 640)
            at = ("--arena", str(arena))
            show("status", measure("status", *at, runs=21))
            entries = (variant(KING, number, Path(disk, "entry")) for number in range(21))
            costs = [
                measure("submit", each, "--entrant", f"e{n}", *at, runs=1)
                for n, each in enumerate(entries)
            ]
            show("submit", sorted(costs)[10])
            show("verify", measure("verify", str(arena), runs=1))


if __name__ == "__main__":
    commands: dict[str, Any] = {
        "published": published,
        "duels": duels,
        "rank": rank,
        "scale": scale,
    }
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
