"""Keeps the order that the first stage gave.

A candidate has `kind`, `id`, `summary` and `score`. Return ids, best first: those left out follow
in the order they came, and only the first `limit` count.
"""

from __future__ import annotations

from vouch.strategy import Candidate


def rank(query: str, candidates: list[Candidate], *, limit: int) -> list[str]:
    return [candidate.id for candidate in candidates]
