"""An agent's only way out: three operations, with no key and no address to choose."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _channel

AGENT_OPERATIONS = ("web-search", "x-search", "final-summary")
"""Every operation that an agent can ask for."""

_MAX_REQUEST_BYTES = 64 * 1024
_LONGEST_WAIT = 3600.0


class BrokerError(Exception):
    """A call was refused or got no usable reply. The duel's log says which."""


def in_sealed_room() -> bool:
    """Whether all three operations are there to be called.

    This is true in every duel, rehearsals included, so that an agent takes the same path in both.
    Elsewhere it is true if `SN22_BROKER_URL` is set and `SN22_RELAY_ENDPOINT` is not.
    """
    announced = os.environ.get("SN22_BROKER_URL") and not os.environ.get("SN22_RELAY_ENDPOINT")
    return _channel.current is not None or bool(announced)


class BrokerClient:
    """Blocking calls to the broker. Overlap them with threads or `asyncio.to_thread`.

    The fifteen tasks of a pool share one quota, and only accepted calls are charged. Each call
    raises `BrokerError` if it is refused or takes more than `timeout` seconds.
    """

    def __init__(self, *, timeout: float = 60.0) -> None:
        self.timeout = timeout

    def web_search(self, query: str, *, count: int = 10) -> list[dict[str, Any]]:
        """Returns up to `count` (1 to 200) results, each with `title`, `link` and `snippet`."""
        return self._search("web-search", query, count)

    def x_search(self, query: str, *, count: int = 10) -> list[dict[str, Any]]:
        """Returns up to `count` (1 to 200) tweets, in the provider's raw shape."""
        return self._search("x-search", query, count)

    def final_summary(self, messages: Iterable[Mapping[str, str]]) -> str:
        """Returns the summary model's reply to 1 to 32 `{"role", "content"}` messages."""
        content = self._call("final-summary", {"messages": list(messages)}).get("content")
        if not isinstance(content, str):
            raise BrokerError("the broker's reply has no content")
        return content

    def quota(self) -> dict[str, Any]:
        """Returns `used`, `max_calls` and `remaining` under `operations`, by name. It is free."""
        if _channel.current is None:
            return {"role": "agent", "operations": {}, "metered": False}
        return self._call("quota", {})

    def _search(self, operation: str, query: str, count: int) -> list[dict[str, Any]]:
        results = self._call(operation, {"query": query, "count": count}).get("results", [])
        return [result for result in results if isinstance(result, dict) and result]

    def _call(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if _channel.current is None:
            raise BrokerError("there is no broker here; run the agent with `dethrone duel`")
        try:
            request = _channel.encode({"operation": operation, "arguments": arguments})
            if len(request) > _MAX_REQUEST_BYTES:
                raise ValueError(f"the request is over {_MAX_REQUEST_BYTES} bytes")
            reply = _channel.current.call(request, min(self.timeout, _LONGEST_WAIT))
        except (OSError, TypeError, ValueError, RecursionError) as error:
            raise BrokerError(f"{operation} failed: {error}") from None
        if "error" in reply:
            raise BrokerError(reply["error"])
        return reply
