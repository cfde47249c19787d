"""Makes one call of a rank strategy, in a process that makes no other.

A task with no code asks for the strategy to be compiled, so that the calls need not.
"""

from __future__ import annotations

import binascii
import itertools
import json
import marshal
import os
import random
import sys
import traceback
import types
from typing import Any

from dethrone_host import Channel, compile_file, import_packages, run_module
from vouch.strategy import Candidate

FILE = "strategy.py"
MOST_IDS = 100_000
USUAL_IMPORTS = ("__future__", "collections", "heapq", "math", "re", "string", "typing")
HINT = "A package must be allowed, with --packages or by the operator"
IDLE = b"def rank(query, candidates, *, limit): return [each.id for each in candidates]"


def warm_up() -> None:
    """Does once, in the fork server, what every call would otherwise do for the first time."""
    import_packages(*USUAL_IMPORTS)
    code = packed(compile(IDLE, FILE, "exec", dont_inherit=True))
    task = {"code": code, "query": "", "candidates": [["", "", "", 0]] * 9, "limit": 1}
    for _ in range(10):
        json.dumps(ranked(json.loads(json.dumps(task).encode())))


def packed(code: types.CodeType) -> str:
    return binascii.b2a_base64(marshal.dumps(code), newline=False).decode()


def ranked(task: dict[str, Any]) -> list[str]:
    random.seed(0)
    module = run_module(FILE, marshal.loads(binascii.a2b_base64(task["code"])))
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
    try:
        channel.answer(json.dumps(ranked(task) if task else packed(compile_file(FILE))).encode())
    except ModuleNotFoundError as error:
        traceback.print_exc()
        channel.fail(f"ModuleNotFoundError: {error}. {HINT}")
