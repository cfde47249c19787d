"""Flies straight at the pad, and brakes as it nears it.

`act` is called ten times for each simulated second. An observation has `craft`, `velocity`, `pad`
and `rocks`, each place an [x, y]. The first also has `demonstration`: the expert's path through
another scene of the same task. Return a thrust [x, y], which is capped at 4.
"""

from __future__ import annotations

from typing import Any


def act(observation: dict[str, Any]) -> list[float]:
    craft, velocity, pad = (complex(*observation[name]) for name in ("craft", "velocity", "pad"))
    way = pad - craft
    wanted = way / max(1.0, abs(way) / 2.5)
    thrust = 2 * (wanted - velocity)
    return [thrust.real, thrust.imag]
