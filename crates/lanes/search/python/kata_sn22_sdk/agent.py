"""The class that an entry extends, and the stream that it writes its prose to."""

from __future__ import annotations

import threading

from .broker import BrokerClient
from .models import (
    AiSearchResult,
    AiSearchSynapse,
    ScraperTextRole,
    SdkError,
    XSearchResult,
    XSearchSynapse,
)


class Emit:
    """Collects an answer's prose. Call it as `emit(role, text)`; it is not awaited."""

    MAX_CHUNKS = 4096
    """The most calls in one task."""
    MAX_TOTAL_CHARS = 2_000_000
    """The most characters over all calls."""

    def __init__(self) -> None:
        self._chunks: list[tuple[str, str]] = []
        self._characters = 0
        self._lock = threading.Lock()

    def __call__(self, role: ScraperTextRole | str, text: str) -> None:
        """Appends `text` to `role`. Raises `SdkError` for a bad argument or past a limit."""
        try:
            name = ScraperTextRole(role).value
        except ValueError:
            raise SdkError(f"{role!r} is not a ScraperTextRole") from None
        if not isinstance(text, str):
            raise SdkError(f"emitted text must be a str, not {type(text).__name__}")
        with self._lock:
            if len(self._chunks) >= self.MAX_CHUNKS:
                raise SdkError(f"more than {self.MAX_CHUNKS} chunks were emitted")
            if self._characters + len(text) > self.MAX_TOTAL_CHARS:
                raise SdkError(f"more than {self.MAX_TOTAL_CHARS} characters were emitted")
            self._characters += len(text)
            self._chunks.append((name, text))

    @property
    def chunks(self) -> list[dict[str, str]]:
        """Every call so far, in order, as `{"role", "text"}`."""
        return [{"role": role, "text": text} for role, text in self._chunks]

    def text_chunks(self) -> dict[str, list[str]]:
        """The pieces emitted for each role."""
        by_role: dict[str, list[str]] = {}
        for role, text in self._chunks:
            by_role.setdefault(role, []).append(text)
        return by_role

    def texts(self) -> dict[str, str]:
        """Each role's pieces, joined with nothing between them."""
        return {role: "".join(pieces) for role, pieces in self.text_chunks().items()}

    def completion(self) -> str:
        """Everything emitted, joined with nothing between the pieces."""
        return "".join(text for _, text in self._chunks)


class Agent:
    """The base of an entry. A fresh instance, in a fresh process, answers each task."""

    def __init__(self) -> None:
        self.broker = BrokerClient()

    async def smart_scraper(self, synapse: AiSearchSynapse, emit: Emit) -> AiSearchResult:
        """Answers a task of the three AI pools: emits the summary and returns the sources."""
        raise NotImplementedError("this agent does not define smart_scraper")

    async def twitter_search(self, synapse: XSearchSynapse) -> XSearchResult:
        """Answers a task of the X pool."""
        raise NotImplementedError("this agent does not define twitter_search")
