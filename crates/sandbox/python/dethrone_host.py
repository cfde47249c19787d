"""A confined process's end of a session. The supervisor's end is `src/session/mod.rs`.

Each message is one line of JSON. The process sends `{"id", "kind", "body"}`, and is sent
`{"id", "body"}`. A message with the id 0 is a task, and any other is the reply to that call.

A lane's module has `serve(channel)`. An exception that escapes it is reported as the entry's.
"""

from __future__ import annotations

import _thread
import importlib
import json
import os
import select
import sys
import time
import traceback
import types
from collections.abc import Callable
from typing import Any

from dethrone_bytecode import compile_file

TASK = 0
CHUNK_BYTES = 1 << 16
MOST_REASON_CHARACTERS = 8000


class Channel:
    """The socket to the supervisor. Any thread may send, and one at a time may receive."""

    opened: Channel | None = None
    """The channel of this process. The fork server has none."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unread = bytearray()
        self._writing = _thread.allocate_lock()
        self.stage = "load"
        """What a failure would now be a failure of: `load`, `task`, or encoding the `answer`."""

    def open(self) -> None:
        """Begins the session. The channel is made in the fork server, and opened after the fork."""
        Channel.opened = self

    def send(self, kind: str, body: bytes = b"null", number: int = TASK) -> None:
        """Sends an encoded body."""
        unsent = memoryview(b'{"id":%d,"kind":"%s","body":%s}\n' % (number, kind.encode(), body))
        with self._writing:
            while unsent:
                unsent = unsent[os.write(self._descriptor, unsent) :]

    def receive(self, timeout: float | None = None) -> tuple[int, Any] | None:
        """The next message's id and body, or nothing if the supervisor is silent for `timeout`."""
        if not (line := self.read_line(timeout)):
            return None
        message = json.loads(line)
        return message["id"], message["body"]

    def read_line(self, timeout: float | None = None) -> bytearray:
        """The next line, or an empty one if the supervisor is silent for `timeout`."""
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            if timeout is not None and not select.select([self._descriptor], [], [], timeout)[0]:
                return bytearray()
            received = os.read(self._descriptor, CHUNK_BYTES + searched)
            if not received:
                raise ConnectionError("the supervisor is gone")
            self._unread += received
        line = self._unread[:end]
        del self._unread[: end + 1]
        return line

    def task(self) -> Any:
        """Waits for the next task."""
        return self._next_body()

    def call(self, request: object) -> Any:
        """Has the supervisor serve a request, and waits for its reply."""
        self.send("call", encode(request), number=1)
        return self._next_body()

    def answer(self, body: bytes) -> None:
        """Ends a task with an encoded answer."""
        self.send("answer", body)

    def fail(self, reason: str, trace: str | None = None) -> None:
        """Ends the session with a failure of the entry."""
        reason = reason[:MOST_REASON_CHARACTERS]
        self.send("failure", encode({"stage": self.stage, "reason": reason, "traceback": trace}))

    def _next_body(self) -> Any:
        message = self.receive()
        return message and message[1]


def encode(value: object) -> bytes:
    """Strict JSON. Half of a surrogate pair is not text, and becomes a question mark."""
    return json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")


def last_frames(error: BaseException) -> str:
    """The innermost frames of a traceback, which a flood of prints may have crowded out."""
    return "".join(traceback.format_tb(error.__traceback__))[-MOST_REASON_CHARACTERS:]


def run(serve: Callable[[Channel], None], channel: Channel) -> None:
    """Serves one session. Even `sys.exit` only fails the task."""
    channel.open()
    try:
        serve(channel)
    except BaseException as error:
        traceback.print_exc()
        channel.fail(f"{type(error).__name__}: {error}", last_frames(error))


def report_refused_threads(pauses: list[float]) -> None:
    """Has the supervisor told whenever the system refuses a thread, and tries again after a pause.

    An entry may catch the error and answer worse, and nobody would know that the host was to blame.
    """
    sleep = time.sleep

    def retrying(start: Callable[..., object]) -> Callable[..., object]:
        def start_thread(*arguments: object, **keywords: object) -> object:
            while Channel.opened and pauses:
                try:
                    return start(*arguments, **keywords)
                except RuntimeError:
                    pause = pauses.pop()
                    Channel.opened.send("no_thread")
                    sleep(pause)
            return start(*arguments, **keywords)

        return start_thread

    for name in ("start_new_thread", "start_joinable_thread"):
        if hasattr(_thread, name):
            setattr(_thread, name, retrying(getattr(_thread, name)))


def import_packages(*usual: str) -> None:
    """Imports `usual`, and the packages that `packages.json` allows, in the fork server."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with open(os.path.join(os.path.dirname(__file__), "packages.json"), encoding="utf-8") as file:
        for name in (*usual, *json.load(file)):
            importlib.import_module(name)


def run_module(file: str) -> types.ModuleType:
    """Runs one of the entry's files, as the module of that name."""
    name = os.path.splitext(os.path.basename(file))[0]
    # dataclasses looks a class's module up by name.
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = os.path.abspath(file)
    exec(compile_file(file), vars(module))
    return module
