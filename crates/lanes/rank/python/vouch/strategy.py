"""What a rank strategy is given. Strategies written for vouch import it under this name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
    kind: str
    id: str
    summary: str
    score: float
