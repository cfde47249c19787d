"""Turns what a handler returned into the answer document."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

from ._channel import encode
from .agent import Emit
from .models import (
    PROTOCOL_VERSION,
    AiSearchResult,
    SdkError,
    Synapse,
    XSearchResult,
    XSearchSynapse,
)

MAX_ITEMS = 1000
MAX_KEYS = 64
MAX_LIST_ENTRIES = 32
MAX_CHARACTERS = 100_000


def frame(synapse: Synapse, result: object, emit: Emit) -> bytes:
    """Returns the encoded answer. Raises `SdkError` if `result` cannot be one."""
    expected = XSearchResult if isinstance(synapse, XSearchSynapse) else AiSearchResult
    if not isinstance(result, expected):
        raise SdkError(f"the handler returned {type(result).__name__}, not {expected.__name__}")
    answer: dict[str, Any] = {"protocol_version": PROTOCOL_VERSION, "task_id": synapse.task_id}
    if isinstance(result, XSearchResult):
        answer["results"] = _items(result.results)
    elif isinstance(result, AiSearchResult):
        completion = result.completion if isinstance(result.completion, str) else emit.completion()
        texts = result.texts if isinstance(result.texts, dict) else emit.texts()
        answer.update(
            completion=_trim(completion),
            texts={str(getattr(role, "value", role)): _trim(str(texts[role])) for role in texts},
            chunks=emit.chunks,
            search_results=_items(result.search_results),
            miner_tweets=_items(result.miner_tweets),
            text_chunks={role: [*map(_trim, parts)] for role, parts in emit.text_chunks().items()},
        )
    try:
        encoded = encode(answer)
        json.loads(encoded, parse_int=_check_integer)
    except (TypeError, ValueError, RecursionError) as error:
        raise SdkError(f"the answer cannot be written as JSON: {error}") from None
    return encoded


def frame_empty(synapse: Synapse) -> bytes:
    """Returns the answer that a failed task gets."""
    result = XSearchResult() if isinstance(synapse, XSearchSynapse) else AiSearchResult()
    return frame(synapse, result, Emit())


def _items(items: object) -> list[dict[str, Any]]:
    if items is None:
        return []
    if not isinstance(items, (list, tuple)):
        raise SdkError(f"results must be a list of dicts, not {type(items).__name__}")
    usable = (item for item in items if isinstance(item, dict) and item)
    return [
        {str(key): _trim(value) for key, value in islice(item.items(), MAX_KEYS)}
        for item in islice(usable, MAX_ITEMS)
    ]


def _trim(value: object) -> object:
    if isinstance(value, str):
        return value[:MAX_CHARACTERS]
    if isinstance(value, (list, tuple)):
        return value[:MAX_LIST_ENTRIES]
    return value


def _check_integer(digits: str) -> None:
    if not -(1 << 63) <= int(digits) < 1 << 64:
        raise ValueError("an integer does not fit in 64 bits")
