"""Makes one call of a rank strategy, in a process that makes no other."""

from __future__ import annotations

import itertools
import json
import os
import random
import sys
import traceback
import types
from typing import Any

from dethrone_host import Channel, import_packages, last_frames, run_module
from vouch.strategy import Candidate

FILE = "strategy.py"
MOST_IDS = 100_000
USUAL_IMPORTS = ("__future__", "collections", "heapq", "math", "re", "string", "typing")
HINT = "A package must be allowed, with --packages or by the operator"


def warm_up() -> None:
    """Does once, in the fork server, what every call would otherwise do for the first time."""
    import_packages(*USUAL_IMPORTS)
    idle = types.SimpleNamespace(rank=lambda _, candidates, limit: [each.id for each in candidates])
    task = {"query": "", "candidates": [["", "", "", 0]] * 9, "limit": 1}
    for _ in range(10):
        json.dumps(ranked(idle, json.loads(json.dumps(task).encode())))


def ranked(module: object, task: dict[str, Any]) -> list[str]:
    holder = getattr(module, "STRATEGY", None)
    rank = getattr(module if holder is None else holder, "rank", None)
    if not callable(rank):
        raise TypeError("define rank(query, candidates, *, limit), or a STRATEGY that has it")
    candidates = [Candidate(*fields) for fields in task["candidates"]]
    result = rank(task["query"], candidates, limit=task["limit"])
    ids = [str(each) for each in itertools.islice(result, MOST_IDS + 1)]
    if len(ids) > MOST_IDS:
        raise ValueError(f"it returned over {MOST_IDS} ids")
    return ids


def serve(channel: Channel) -> None:
    task = channel.task()
    # Only here, and never in the fork server, may the entry's own modules be imported.
    sys.path.insert(0, os.getcwd())
    random.seed(0)
    try:
        channel.answer(json.dumps(ranked(run_module(FILE), task)).encode())
    except ModuleNotFoundError as error:
        traceback.print_exc()
        channel.fail(f"ModuleNotFoundError: {error}. {HINT}", last_frames(error))
