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
USUAL_IMPORTS = (
    "__future__",
    "collections",
    "heapq",
    "math",
    "re",
    "statistics",
    "string",
    "typing",
)


def warm_up() -> None:
    """Imports once, in the fork server, what would otherwise be imported for every call."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with open(os.path.join(os.path.dirname(__file__), "packages.json"), encoding="utf-8") as file:
        for name in (*USUAL_IMPORTS, *json.load(file)):
            importlib.import_module(name)


def compiled() -> str:
    with open(FILE, "rb") as file:
        code = compile(file.read(), FILE, "exec", dont_inherit=True)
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
    # The channel closes only as the process exits, so that its status is known by then.
    with open(descriptor, "rb", closefd=False) as inbox:
        request = json.loads(inbox.readline())
    reply: dict[str, object]
    try:
        reply = {"returned": returned(request)} if request else {"compiled": compiled()}
    except BaseException as error:
        traceback.print_exc()
        reply = {"raised": f"{type(error).__name__}: {error}".encode(errors="replace").decode()}
    with open(descriptor, "wb", closefd=False) as outbox:
        outbox.write(json.dumps(reply).encode() + b"\n")
