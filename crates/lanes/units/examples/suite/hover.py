"""A hovercraft must come to rest on a pad, through wind and past rocks."""

from __future__ import annotations

import cmath
import random
from collections.abc import Callable

WIDTH, HEIGHT = 16.0, 10.0
TICK, MOST_STEPS = 0.1, 120
MOST_THRUST, DRAG = 4.0, 0.3
PAD_RADIUS, ROCK_RADIUS, LANDING_SPEED = 0.5, 0.9, 0.6

# Each task's strongest wind, and its number of rocks.
TASKS = {"calm": (0.0, 0), "wind": (2.0, 0), "rocks": (0.0, 4), "storm": (2.0, 4)}


class Scene:
    """Places and velocities are complex numbers. The seed decides everything, gusts included."""

    def __init__(self, task: str, seed: int) -> None:
        self.dice = dice = random.Random(seed)
        strongest, rocks = TASKS[task]
        self.craft = complex(dice.uniform(1, 3), dice.uniform(2, 8))
        self.pad = complex(dice.uniform(12, 14), dice.uniform(2, 8))
        self.rocks = [complex(dice.uniform(5, 10.5), dice.uniform(1, 9)) for _ in range(rocks)]
        self.wind = cmath.rect(strongest * dice.random(), dice.uniform(0, cmath.tau))
        self.velocity = 0j
        self.path = [self.craft]

    def fly(self, pilot: Callable[[Scene], complex]) -> str | None:
        """Why the flight failed, or None for a landing."""
        for _ in range(MOST_STEPS):
            thrust = pilot(self)
            thrust /= max(1.0, abs(thrust) / MOST_THRUST)
            gust = complex(self.dice.uniform(-0.5, 0.5), self.dice.uniform(-0.5, 0.5))
            self.velocity += TICK * (thrust + self.wind + gust - DRAG * self.velocity)
            self.craft += TICK * self.velocity
            self.path.append(self.craft)
            if not (0 <= self.craft.real < WIDTH and 0 <= self.craft.imag < HEIGHT):
                return "it left the field"
            if any(abs(self.craft - rock) < ROCK_RADIUS for rock in self.rocks):
                return "it hit a rock"
            if abs(self.craft - self.pad) < PAD_RADIUS and abs(self.velocity) < LANDING_SPEED:
                return None
        return "it did not come to rest on the pad in time"


def expert(scene: Scene) -> complex:
    """It is told the wind, and steers round rocks. A wall of them can still trap it."""
    way = scene.pad - scene.craft
    wanted = way / max(1.0, abs(way) / 2.5)
    for rock in scene.rocks:
        away = scene.craft - rock
        if abs(away) < 2.2:
            round_it = 1j if (away / way).imag < 0 else -1j
            wanted += (2.2 - abs(away)) * 2.5 * (1 + round_it) * away / abs(away)
    return 4 * (wanted - scene.velocity) - scene.wind
