"""Lifts documents that resemble the best hits. Drops claims that are stale or someone else's."""

from __future__ import annotations

from collections import Counter

from vouch.strategy import Candidate

LEADERS, OPENING, TOPIC_SHARE = 5, 400, 0.15
CHANGE = {"now", "changed", "switched", "moved", "instead", "replaced", "became", "correction"}
PAST = {"was", "did", "before", "used", "previous", "former", "original", "earlier"}
OTHERS = {"s", "their", "his", "her"}
SEPARATORS = str.maketrans(dict.fromkeys(".,:;?!'()-/«»", " "))


def words(text: str) -> set[str]:
    return set(text.lower().translate(SEPARATORS).split())


def documents(query: str, candidates: list[Candidate]) -> list[str]:
    """Relevant documents tend to be about the same thing, so the leaders vote on the rest."""
    bags = [set(each.summary[:OPENING].lower().split()) for each in candidates]
    holders: Counter[str] = Counter()
    for bag in bags:
        holders.update(bag)
    votes: Counter[str] = Counter()
    for bag in [*bags[:LEADERS], words(query), words(query)]:
        votes.update(bag)
    weights = {word: (count - 1) / holders[word] for word, count in votes.items() if holders[word]}
    likeness = [sum(weights[word] for word in bag & weights.keys()) for bag in bags]
    most, best = max(likeness) or 1.0, abs(candidates[0].score) or 1.0
    blend = {c.id: c.score / best + alike / most / 2 for c, alike in zip(candidates, likeness)}
    return sorted(blend, key=blend.__getitem__, reverse=True)


def claims(query: str, candidates: list[Candidate]) -> list[str]:
    asked, bags = words(query), {each.id: words(each.summary) for each in candidates}
    holders = Counter(word for bag in bags.values() for word in bag & asked)
    topic = {word for word, count in holders.items() if count <= TOPIC_SHARE * len(bags)}
    closest = max(len(bag & topic) for bag in bags.values())
    on_topic = {name for name, bag in bags.items() if len(bag & topic) == closest}
    unwanted = {name for name, bag in bags.items() if bag & OTHERS}
    updates = {name for name in on_topic if bags[name] & CHANGE}
    if updates and not asked & PAST:
        unwanted |= on_topic - updates
    return sorted(bags, key=lambda name: (name in unwanted, name not in on_topic))


def rank(query: str, candidates: list[Candidate], *, limit: int) -> list[str]:
    return (claims if candidates[0].kind == "claim" else documents)(query, candidates)
