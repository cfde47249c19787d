"""The socket to the supervisor: one JSON document a line, shared by any number of threads."""

from __future__ import annotations

import itertools
import json
import os
import select
import threading
import time
from typing import Any


def encode(document: object) -> bytes:
    """Raises `TypeError`, `ValueError` or `RecursionError` for what strict JSON cannot hold."""
    return json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


class Channel:
    """Pairs each request with its reply by id. One waiting thread at a time reads for all."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._ids = itertools.count()
        self._writing = threading.Lock()
        self._state = threading.Condition()
        self._reading = False
        self._partial = b""
        self._replies: dict[int, dict[str, Any]] = {}

    def tell(self, kind: str, body: bytes) -> int:
        """Sends an encoded body, and returns the id that a reply would carry."""
        number = next(self._ids)
        unsent = memoryview(b'{"id":%d,"kind":"%s","body":%s}\n' % (number, kind.encode(), body))
        with self._writing:
            while unsent:
                unsent = unsent[os.write(self._descriptor, unsent) :]
        return number

    def ask(self, kind: str, body: bytes, timeout: float) -> dict[str, Any]:
        """Sends an encoded body and waits for the reply. Raises `OSError` if none comes."""
        deadline = time.monotonic() + timeout
        number = self.tell(kind, body)
        with self._state:
            while number not in self._replies:
                left = deadline - time.monotonic()
                if left <= 0:
                    raise TimeoutError("no reply came in time")
                if self._reading:
                    self._state.wait(left)
                else:
                    self._read_for_everyone(left)
            return self._replies.pop(number)

    def _read_for_everyone(self, timeout: float) -> None:
        self._reading = True
        self._state.release()
        try:
            if select.select([self._descriptor], [], [], timeout)[0]:
                received = os.read(self._descriptor, 1 << 16)
                if not received:
                    raise ConnectionError("the supervisor is gone")
                *lines, self._partial = (self._partial + received).split(b"\n")
                self._replies.update(
                    (reply["id"], reply["body"]) for reply in map(json.loads, lines)
                )
        finally:
            self._state.acquire()
            self._reading = False
            self._state.notify_all()


current: Channel | None = None
"""Set by the harness when the agent runs in a duel."""
