"""Has a bench agent answer one task, in a process that answers no other.

Each message is one line of JSON. The runtime sends the prompt, and then a reply to each call.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import threading
import traceback
import types
from collections.abc import Callable
from typing import Any

SOURCE = "source.py"
WEIGHTS = "weights.bin"
USUAL_IMPORTS = ("__future__", "collections", "math", "re", "typing")


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.reader = open(descriptor, "rb", closefd=False)  # noqa: SIM115
        self.writer = open(descriptor, "wb", closefd=False)  # noqa: SIM115
        self.turn = threading.Lock()

    def receive(self) -> Any:
        return json.loads(self.reader.readline())

    def send(self, message: dict[str, object]) -> None:
        # Half of a surrogate pair is not text, and becomes a question mark.
        line = json.dumps(message, ensure_ascii=False, allow_nan=False).encode(errors="replace")
        self.writer.write(line + b"\n")
        self.writer.flush()

    def call_model(self, model: str, messages: Any, params: Any = None) -> str:
        with self.turn:
            self.send({"call": {"model": model, "messages": messages, "params": params or {}}})
            reply = self.receive()
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return str(reply["text"])


def warm_up() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with open(os.path.join(os.path.dirname(__file__), "packages.json"), encoding="utf-8") as file:
        for name in (*USUAL_IMPORTS, *json.load(file)):
            importlib.import_module(name)


def build() -> Callable[[str, Callable[..., str]], object]:
    # dataclasses looks a class's module up by name.
    module = sys.modules["source"] = types.ModuleType("source")
    module.__file__ = os.path.abspath(SOURCE)
    with open(SOURCE, "rb") as source, open(WEIGHTS, "rb") as weights:
        exec(compile(source.read(), SOURCE, "exec", dont_inherit=True), vars(module))
        agent: Callable[[str, Callable[..., str]], object] = module.build_agent(weights.read())
    if not callable(agent):
        raise TypeError("build_agent(weights) must return agent(prompt, call_model)")
    return agent


def serve(descriptor: int) -> None:
    channel, failure = Channel(descriptor), "unloaded"
    prompt = channel.receive()
    ending: dict[str, object]
    try:
        agent = build()
        failure = "raised"
        answer = agent(prompt, channel.call_model)
        if answer is None:
            raise TypeError("the agent returned None")
        ending = {"answer": str(answer)}
    except BaseException as error:
        traceback.print_exc()
        ending = {failure: f"{type(error).__name__}: {error}"}
    with channel.turn:
        channel.send(ending)
