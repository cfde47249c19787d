"""Learns the wind from how it drifts, and heads as near to the pad as the rocks allow."""

from __future__ import annotations

import cmath
from typing import Any

TICK, DRAG, MOST_THRUST = 0.1, 0.3, 4.0
CLEARANCE, LOOK_AHEAD = 1.2, 3.0
TURNS = sorted((cmath.rect(1, step * 0.2) for step in range(-8, 9)), key=lambda turn: -turn.real)

# Each unit gets a fresh process, so these start anew.
wind = 0j
expected: complex | None = None


def is_clear(way: complex, rocks: list[complex]) -> bool:
    """Rocks are given relative to the craft."""
    reach = min(abs(way), LOOK_AHEAD)
    seen = (rock * abs(way) / way for rock in rocks)
    return not any(0 < rock.real < reach and abs(rock.imag) < CLEARANCE for rock in seen)


def act(observation: dict[str, Any]) -> list[float]:
    global wind, expected
    craft, velocity, pad = (complex(*observation[name]) for name in ("craft", "velocity", "pad"))
    if expected is not None:
        wind += 0.3 * (velocity - expected) / TICK
    rocks = [complex(*rock) - craft for rock in observation["rocks"]]
    ways = [(pad - craft or 1e-9) * turn for turn in TURNS]
    way = next((way for way in ways if is_clear(way, rocks)), 0j)
    thrust = 3 * (way / max(1.0, abs(way) / 2.5) - velocity) - wind
    thrust /= max(1.0, abs(thrust) / MOST_THRUST)
    expected = velocity + TICK * (thrust + wind - DRAG * velocity)
    return [thrust.real, thrust.imag]
