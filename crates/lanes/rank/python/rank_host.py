"""Makes one call of a rank strategy, in a process that makes no other.

The request and the reply are each one line of JSON. A request with no code asks for the strategy to
be compiled, so that the calls need not.
"""

from __future__ import annotations

import binascii
import importlib
import itertools
import json
import marshal
import os
import random
import sys
import traceback
import types
from typing import Any

from vouch.strategy import Candidate

FILE = "strategy.py"
MOST_IDS = 100_000
CHUNK_BYTES = 100_000
USUAL_IMPORTS = ("__future__", "collections", "heapq", "math", "re", "string", "typing")
HINT = ". A package must be allowed, with --packages or by the operator"
IDLE = b"def rank(query, candidates, *, limit): return [each.id for each in candidates]"


def warm_up() -> None:
    """Does once, in the fork server, what every call would otherwise do for the first time."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with open(os.path.join(os.path.dirname(__file__), "packages.json"), encoding="utf-8") as file:
        for name in (*USUAL_IMPORTS, *json.load(file)):
            importlib.import_module(name)
    request = {"code": compiled(IDLE), "query": "", "candidates": [["", "", "", 0]] * 9, "limit": 1}
    for _ in range(10):
        json.dumps(returned(json.loads(json.dumps(request).encode())))


def compiled(source: bytes) -> str:
    code = compile(source, FILE, "exec", dont_inherit=True)
    return binascii.b2a_base64(marshal.dumps(code), newline=False).decode()


def returned(request: dict[str, Any]) -> list[str]:
    random.seed(0)
    # dataclasses looks a class's module up by name.
    module = sys.modules["strategy"] = types.ModuleType("strategy")
    module.__file__ = os.path.abspath(FILE)
    exec(marshal.loads(binascii.a2b_base64(request["code"])), vars(module))
    holder = getattr(module, "STRATEGY", None)
    rank = getattr(module if holder is None else holder, "rank", None)
    if not callable(rank):
        raise TypeError("define rank(query, candidates, *, limit), or a STRATEGY that has it")
    candidates = [Candidate(*fields) for fields in request["candidates"]]
    result = rank(request["query"], candidates, limit=request["limit"])
    ids = [str(each) for each in itertools.islice(result, MOST_IDS + 1)]
    if len(ids) > MOST_IDS:
        raise ValueError(f"it returned over {MOST_IDS} ids")
    return ids


def serve(descriptor: int) -> None:
    line = os.read(descriptor, CHUNK_BYTES)
    while line and not line.endswith(b"\n"):
        line += os.read(descriptor, CHUNK_BYTES + len(line))
    reply: dict[str, object]
    # Only here, and never in the fork server, may the entry's own modules be imported.
    sys.path.insert(0, os.getcwd())
    try:
        if request := json.loads(line):
            reply = {"returned": returned(request)}
        else:
            with open(FILE, "rb") as file:
                reply = {"compiled": compiled(file.read())}
    except BaseException as error:
        traceback.print_exc()
        hint = HINT if isinstance(error, ModuleNotFoundError) else ""
        words = f"{type(error).__name__}: {error}{hint}"
        reply = {"raised": words.encode(errors="replace").decode()}
    # The channel closes only as the process exits, so that its status is known by then.
    os.write(descriptor, json.dumps(reply).encode() + b"\n")
