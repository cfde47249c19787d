"""The evaluator: dethrone runs it once to prepare a unit, and once to play each side."""

from __future__ import annotations

import json
import os
import socket
import sys

import clip
import hover

TASK, OUT = os.environ["DETHRONE_TASK"], os.environ["DETHRONE_OUT"]
PIXELS = 8
WIDTH, HEIGHT = int(hover.WIDTH * PIXELS), int(hover.HEIGHT * PIXELS)


class EntryFailed(Exception):
    pass


def write(name: str, content: bytes) -> None:
    with open(os.path.join(OUT, name), "wb") as file:
        file.write(content)


def pair(point: complex) -> list[float]:
    return [round(point.real, 4), round(point.imag, 4)]


def film(scene: hover.Scene, name: str) -> None:
    canvas = bytearray(b"\x20" * WIDTH * HEIGHT)

    def disc(centre: complex, radius: float, shade: int) -> None:
        x, y, reach = int(centre.real * PIXELS), int(centre.imag * PIXELS), int(radius * PIXELS)
        for row in range(max(0, y - reach), min(HEIGHT, y + reach + 1)):
            half = round((reach**2 - (row - y) ** 2) ** 0.5)
            for column in range(max(0, x - half), min(WIDTH, x + half + 1)):
                canvas[row * WIDTH + column] = shade

    for rock in scene.rocks:
        disc(rock, hover.ROCK_RADIUS, 90)
    disc(scene.pad, hover.PAD_RADIUS, 150)
    frames = []
    for place in [*scene.path[:-1:5], scene.path[-1]]:
        disc(place, 0.15, 235)
        frames.append(bytes(canvas))
    write(name, clip.mp4(frames, WIDTH))


def prepare() -> dict[str, object]:
    """Takes the first scene, and the first demonstration, that the expert can fly."""
    skipped: list[dict[str, object]] = []
    result: dict[str, object] = {"skipped": skipped}
    for kind in ("scene", "demo"):
        for seed in map(int, os.environ[f"DETHRONE_{kind.upper()}_SEEDS"].split(",")):
            scene = hover.Scene(TASK, seed)
            failure = scene.fly(hover.expert)
            if failure is None:
                result[f"{kind}_seed"] = seed
                break
            skipped.append({"seed": seed, "reason": failure})
        else:
            return {"skipped": skipped}
    write("path.json", json.dumps([pair(place) for place in scene.path]).encode())
    film(scene, "demonstration.mp4")
    return result


def thrust_of(reply: dict[str, object]) -> complex:
    """An action is the entry's word, so anything but two sane numbers is its failure."""
    action = reply.get("action")
    parts = action if isinstance(action, list) else []
    if len(parts) != 2 or not all(type(part) in (int, float) and abs(part) < 1e9 for part in parts):
        raise EntryFailed(reply.get("error", f"an action is [x, y], and it gave {action!r:.80}"))
    return complex(*parts)


def play() -> dict[str, object]:
    scene = hover.Scene(TASK, int(os.environ["DETHRONE_SCENE_SEED"]))
    with open(os.path.join(os.environ["DETHRONE_DEMO"], "path.json"), encoding="utf-8") as file:
        first = {"demonstration": json.load(file)}
    policy = socket.socket(socket.AF_UNIX)
    policy.connect(os.environ["DETHRONE_POLICY"])
    replies = policy.makefile("rb")

    def pilot(scene: hover.Scene) -> complex:
        seen = {"craft": pair(scene.craft), "velocity": pair(scene.velocity)}
        ahead = {"pad": pair(scene.pad), "rocks": [pair(rock) for rock in scene.rocks]}
        policy.sendall(json.dumps({**seen, **ahead, **first}).encode() + b"\n")
        first.clear()
        return thrust_of(json.loads(replies.readline()))

    try:
        failure = scene.fly(pilot)
        result: dict[str, object] = {"success": failure is None, "reason": failure}
    except EntryFailed as error:
        result = {"void_cause": "entry", "error": str(error)}
    film(scene, "flight.mp4")
    return {**result, "steps": len(scene.path) - 1, "media": ["flight.mp4"]}


if __name__ == "__main__":
    write("result.json", json.dumps({"prepare": prepare, "play": play}[sys.argv[-1]]()).encode())
