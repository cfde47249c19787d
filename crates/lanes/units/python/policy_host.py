"""Runs a units entry's `act` in a confined process, one line of JSON each way.

The first line names the entry's file. Every later one is an observation.
"""

from __future__ import annotations

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable


def load(file: str) -> Callable[[object], object]:
    path = os.path.abspath(file)
    sys.path.insert(0, os.path.dirname(path))
    name = os.path.splitext(os.path.basename(path))[0]
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    act: Callable[[object], object] = module.act
    return act


def plain(value: object) -> object:
    """numpy's arrays and numbers, as lists and numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"JSON has no {type(value).__name__}")


def serve(descriptor: int) -> None:
    with open(descriptor, "rb", closefd=False) as inbox, open(descriptor, "wb") as outbox:

        def send(kind: str, value: object) -> None:
            try:
                line = json.dumps({kind: value}, allow_nan=False, default=plain)
            except (TypeError, ValueError, RecursionError) as error:
                line = json.dumps({"unsendable": str(error)})
            outbox.write(line.encode() + b"\n")
            outbox.flush()

        try:
            act = load(json.loads(inbox.readline()))
            send("ready", True)
            for line in inbox:
                send("action", act(json.loads(line)))
        except BaseException as error:
            traceback.print_exc()
            send("error", f"{type(error).__name__}: {error}"[:2000])
