"""Tasks, results and the values that they hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any, Union

PROTOCOL_VERSION = 2
"""The version of the task and answer documents."""


class SdkError(Exception):
    """The SDK was given something that it cannot use."""


class SearchType(str, Enum):
    """Which of an agent's two handlers a task goes to."""

    AI_SEARCH = "ai_search"
    X_SEARCH = "x_search"


class SearchMode(str, Enum):
    """An AI task's pool. Full speed credit lasts until 3, 9 and 18 seconds, in this order."""

    FAST = "fast"
    BALANCED = "balanced"
    DEEP = "deep"


class ResultType(str, Enum):
    """Whether an AI task wants a written summary beside its sources."""

    ONLY_LINKS = "ONLY_LINKS"
    LINKS_WITH_FINAL_SUMMARY = "LINKS_WITH_FINAL_SUMMARY"


class ScraperTextRole(str, Enum):
    """The part of an answer that emitted text belongs to. Only `FINAL_SUMMARY` is judged."""

    INTRO = "intro"
    TWITTER_SUMMARY = "twitter_summary"
    SEARCH_SUMMARY = "search_summary"
    REDDIT_SUMMARY = "reddit_summary"
    HACKER_NEWS_SUMMARY = "hacker_news_summary"
    FINAL_SUMMARY = "summary"


@dataclass(frozen=True)
class Limits:
    """A task's stated limits. Only `max_execution_time`, in seconds, is enforced."""

    max_execution_time: int = 30
    max_provider_calls: int = 32
    max_tokens: int = 60_000
    max_output_bytes: int = 2_000_000


@dataclass(frozen=True)
class AiSearchSynapse:
    """A question to answer with `count` sources.

    `tools` says which kind: "Web Search" is scored on `search_results`, and "Twitter Search" on
    `miner_tweets`. Dates look like `2026-06-15T00:00:00Z`; sources outside them cost score.
    """

    task_id: str
    prompt: str
    mode: SearchMode
    result_type: ResultType
    tools: tuple[str, ...]
    count: int = 10
    system_message: str = ""
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    start_date: str | None = None
    end_date: str | None = None
    date_filter_type: str | None = None
    limits: Limits = field(default_factory=Limits)
    search_type: SearchType = SearchType.AI_SEARCH

    @property
    def wants_summary(self) -> bool:
        """Whether a summary must be emitted for this task."""
        return self.result_type == ResultType.LINKS_WITH_FINAL_SUMMARY


@dataclass(frozen=True)
class XSearchSynapse:
    """A search of X to answer with `count` tweets. A filter that is `None` is not in force."""

    task_id: str
    query: str
    count: int = 10
    sort: str | None = None
    user: str | None = None
    start_date: str | None = None
    end_date: str | None = None
    lang: str | None = None
    verified: bool | None = None
    blue_verified: bool | None = None
    is_quote: bool | None = None
    is_video: bool | None = None
    is_image: bool | None = None
    min_retweets: int | None = None
    min_replies: int | None = None
    min_likes: int | None = None
    limits: Limits = field(default_factory=Limits)
    search_type: SearchType = SearchType.X_SEARCH


Synapse = Union[AiSearchSynapse, XSearchSynapse]
"""A task of either kind."""


@dataclass
class AiSearchResult:
    """What `smart_scraper` returns.

    A string `completion` or a dict `texts` replaces the one built from emitted text, but only
    emitted text is judged.
    """

    search_results: list[dict[str, Any]] = field(default_factory=list)
    miner_tweets: list[dict[str, Any]] = field(default_factory=list)
    completion: str | None = None
    texts: dict[str, str] | None = None


@dataclass
class XSearchResult:
    """What `twitter_search` returns. Tweets may be passed on exactly as the broker gave them."""

    results: list[dict[str, Any]] = field(default_factory=list)


def cite(
    source: Mapping[str, Any], highlights: Iterable[object] | None, text: str | None = None
) -> dict[str, Any]:
    """Returns a copy of a web result with the evidence that makes it count.

    The highlights must occur, in order, both in the page and in `text`, which defaults to the
    highlights joined by spaces. Blank ones are dropped.
    """
    quotes = [quote for quote in map(str, highlights or ()) if quote.strip()]
    own_text = text if isinstance(text, str) and text else " ".join(quotes)
    return {**source, "highlights": quotes, "text": own_text}


def synapse_from_input(document: object) -> Synapse:
    """Builds the synapse for a task document. Raises `SdkError` if the task is unusable."""
    if not isinstance(document, dict):
        raise SdkError("a task must be a JSON object")
    if document.get("protocol_version") != PROTOCOL_VERSION:
        raise SdkError(f"a task must have protocol_version {PROTOCOL_VERSION}")
    if not document.get("task_id"):
        raise SdkError("a task must have a task_id")
    limits = document.get("limits")
    if not isinstance(limits, (dict, type(None))):
        raise SdkError("a task's limits must be a JSON object")
    try:
        common = {
            "task_id": str(document["task_id"]),
            "count": int(document.get("count") or 10),
            "limits": Limits(**_known(Limits, limits or {})),
            "search_type": SearchType(document.get("search_type") or "ai_search"),
        }
        if common["search_type"] is SearchType.X_SEARCH:
            return XSearchSynapse(**{"query": "", **_known(XSearchSynapse, document), **common})
        sequences = ("tools", "include_domains", "exclude_domains")
        converted = {
            "mode": SearchMode(document.get("mode")),
            "result_type": ResultType(document.get("result_type")),
            **{name: tuple(document.get(name) or ()) for name in sequences},
        }
        given = _known(AiSearchSynapse, document)
        return AiSearchSynapse(**{"prompt": "", **given, **common, **converted})
    except (TypeError, ValueError) as error:
        raise SdkError(f"unusable task: {error}") from error


def _known(model: Any, document: dict[str, Any]) -> dict[str, Any]:
    names = (item.name for item in fields(model))
    return {name: document[name] for name in names if document.get(name) is not None}
