"""Web results and tweets in one form, and the choice among them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from kata_sn22_sdk import cite


@dataclass
class Source:
    item: dict[str, Any]
    """What goes into the answer."""
    url: str
    text: str
    subject: frozenset[str]
    """The words of a page's title, or a tweet's author and thread."""

    @property
    def quote(self) -> str:
        """The text with nothing in it that could pass for a markdown link or header."""
        return " ".join(re.sub(r"[\[\]#]", " ", self.text).split())


def from_page(page: dict[str, Any]) -> Source:
    snippet = page.get("snippet") or ""
    # A live snippet may join separate spans of the page with an ellipsis.
    spans = [span for span in re.split(r"\.\.\.|…", snippet) if re.search(r"\w", span)]
    title = frozenset(re.findall(r"\w+", (page.get("title") or "").lower()))
    return Source(cite(page, spans), page.get("link") or "", snippet, title)


def from_tweet(tweet: dict[str, Any]) -> Source:
    author = (tweet.get("author") or {}).get("userName")
    subject = frozenset(filter(None, [author, tweet.get("conversationId")]))
    return Source(tweet, tweet.get("url") or "", tweet.get("text") or "", subject)


def choose(candidates: Iterable[Source], count: int) -> list[Source]:
    """The best `count`: the search's first hit, then those that share most of its subject."""
    seen: set[str] = set()
    usable = []
    for source in candidates:
        keys = {source.url.lower().rstrip("/"), source.text.lower()}
        # A markdown link ends at its first ")", so a URL with one can never be cited.
        if source.url and source.text and source.subject and ")" not in source.url:
            if seen.isdisjoint(keys):
                usable.append(source)
            seen |= keys
    if not usable:
        return []
    lead = usable[0].subject
    # The sort is stable, so the search's own order settles ties.
    usable.sort(key=lambda source: -len(source.subject & lead) / len(source.subject | lead))
    return usable[:count]
