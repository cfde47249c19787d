"""A plain Python audit of a Vector store, for `arena.py published` to time beside `verify`.

It makes only the checks that take time: identifiers, the deal, outcomes, and every clip's hash.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LOWEST_SEED, SPAN, CANDIDATES = 2_000_000, 2_145_483_647, 20


def hashed(*fields: object) -> str:
    return hashlib.sha256("|".join(map(str, fields)).encode()).hexdigest()


def scene_candidates(duel_id: str, entropy: str, task: str) -> Iterator[list[int]]:
    """Each run's, in order."""
    seeds: list[int] = []
    for number in itertools.count():
        word = int(hashed("vector/units/3", duel_id, entropy, task, number)[:16], 16)
        seed = LOWEST_SEED + word % SPAN
        if word < 2**64 - 2**64 % SPAN and seed not in seeds:
            seeds.append(seed)
        if len(seeds) == 2 * CANDIDATES:
            yield seeds[:CANDIDATES]
            seeds = []


def check(store: Path, record: Any, chain: Any) -> Iterator[bool]:
    event = json.loads((store / "events" / f"{record['event_id']}.json").read_bytes())
    seed, duel_id = event["seed"], event["duel_id"]
    yield seed["hash"] == chain[str(seed["block"])]
    yield record["event_id"] == hashed("event", event["kind"], event["block"], duel_id)
    for task, rows in itertools.groupby(event["units"], lambda row: str(row["task"])):
        dealt = scene_candidates(duel_id, f"{seed['block']}:{seed['hash']}", task)
        for row, candidates in zip(rows, dealt):
            yield row["scene_seed"] in candidates
            is_tie = row["challenger_success"] in (None, row["king_success"])
            yield is_tie == (row["outcome"] == "tie")
            for clip in filter(None, (row[f"{of}_video"] for of in ("demo", "king", "challenger"))):
                content = (store / "media" / clip[:2] / f"{clip}.mp4").read_bytes()
                yield hashlib.sha256(content).hexdigest() == clip


def is_sound(store: Path) -> bool:
    chain = json.loads((store / "chain.json").read_bytes())
    parts = sorted(store.glob("index-*.jsonl"))
    records = (json.loads(line) for part in parts for line in part.read_text().splitlines())
    return all(all(check(store, record, chain)) for record in records)


if __name__ == "__main__":
    sys.exit(not is_sound(Path(sys.argv[1])))
