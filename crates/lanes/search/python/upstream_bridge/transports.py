"""Replaces upstream's network calls and random choices, and nothing else."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from importlib import import_module
from types import SimpleNamespace
from typing import Any

VALIDATORS = "neurons.validators."

# Each judge's module, the method that calls it, and its name in a transcript.
JUDGES = (
    ("search_content_relevance", "llm_process_validator_links", "link"),
    ("twitter_content_relevance", "llm_process_validator_tweets", "tweet"),
    ("summary_relevance", "score_final_summary", "summary"),
)

_supervisor = SimpleNamespace(ask=None, seed="")
_hearing: ContextVar[tuple[str, str]] = ContextVar("task and kind")
_item: ContextVar[str] = ContextVar("link or tweet id")


def connect(ask: Callable[[dict[str, Any]], Any], seed: str) -> None:
    _supervisor.ask, _supervisor.seed = ask, seed


def install() -> None:
    import_module(VALIDATORS + "apify.body_fetch").BodyFetcher._fetch_and_extract = _fetch_pages
    actor = import_module(VALIDATORS + "apify.twitter_scraper_actor").TwitterScraperActor
    actor.get_tweets = _rescrape
    impatient = SimpleNamespace(**{**vars(asyncio), "sleep": _nothing})
    vars(import_module("desearch.utils")).update(
        call_chutes=_judge, call_openai=_nothing, asyncio=impatient
    )
    by_rank = SimpleNamespace(sample=_lowest, choice=lambda items: _lowest(items, 1)[0])
    for name in ("utils.source_bodies", "reward.twitter_basic_search_content_relevance"):
        vars(import_module(VALIDATORS + name))["random"] = by_rank
    for name, method, kind in JUDGES:
        members = vars(import_module(f"{VALIDATORS}reward.{name}")).values()
        (judge,) = (each for each in members if isinstance(each, type) and method in vars(each))
        setattr(judge, method, _noting_task(getattr(judge, method), kind))
    model = import_module(VALIDATORS + "reward.reward_llm").RewardLLM
    model.get_scores = _noting_item(model.get_scores)


async def _nothing(*_: object, **__: object) -> None:
    return None


def _lowest(items: Sequence[object], count: int) -> list[object]:
    def rank(item: object) -> bytes:
        text = item if isinstance(item, str) else ""
        return hashlib.sha256(f"{_supervisor.seed}|{text}".encode()).digest()

    return sorted(items, key=rank)[:count]


async def _fetch_pages(_: object, urls: list[str]) -> dict[str, dict[str, str]]:
    pages = _supervisor.ask({"pages": urls})
    return {url: {"url": url, "text": "", **pages.get(url, {})} for url in urls}


async def _rescrape(_: object, urls: list[str], add_user_info: bool = True) -> list[object]:
    tweet_id = import_module("desearch.services.twitter_utils").TwitterUtils.extract_tweet_id
    to_tweet = import_module(VALIDATORS + "apify.twitter_scraper_actor").toTwitterScraperTweet
    tweets = []
    for record in _supervisor.ask({"tweets": sorted({*filter(None, map(tweet_id, urls))})}):
        # Upstream's own scraper also skips a record that it cannot map.
        with contextlib.suppress(Exception):
            tweets.append(to_tweet(record))
    return tweets


async def _judge(messages: list[dict[str, str]], *_: object, **__: object) -> object:
    task_id, kind = _hearing.get()
    subject = kind if kind == "summary" else {kind: _item.get()}
    return _supervisor.ask({"judge": {"task_id": task_id, "subject": subject, "prompt": messages}})


def _noting_task(original: Any, kind: str) -> Any:
    async def noting(self: object, response: Any) -> Any:
        _hearing.set((response.axon.task_id, kind))
        return await original(self, response)

    return noting


def _noting_item(original: Any) -> Any:
    async def noting(self: object, messages: list[dict[str, Any]]) -> dict[str, Any]:
        replies: dict[str, Any] = {}
        for message in messages:
            _item.set(next(iter(message)))
            replies.update(await original(self, [message]) or {})
        return replies

    return noting
