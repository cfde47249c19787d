"""The gate's settings, from the `settings.json` beside this file."""

import json
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

PATH = Path(__file__).with_name("settings.json")
TYPES: dict[str, tuple[type, str]] = {
    "lane": (str, "text"),
    "entries": (str, "a path"),
    "baseline": (str, "a path"),
    "kit": (str, "a path"),
    "corpus": (str, "a path"),
    "merge_kits": (bool, "true or false"),
    "options": (list, "a list of texts"),
}


class GateError(Exception):
    """A fault in the gate's own setup, which is never the entrant's."""


@dataclass(frozen=True)
class Settings:
    """What is contested, and how. Paths are from the repository's root."""

    lane: str
    entries: str
    baseline: str
    kit: str = ""
    corpus: str = ""
    merge_kits: bool = False
    options: list[str] = field(default_factory=list)


def read_settings() -> Settings:
    try:
        given = json.loads(PATH.read_bytes())
    except (OSError, ValueError) as error:
        raise GateError(f"{PATH}: {error}") from error
    if not isinstance(given, dict):
        raise GateError(f"{PATH}: give one JSON object")
    for key, value in given.items():
        if key not in TYPES:
            raise GateError(f"{PATH}: {key!r} is not one of {', '.join(TYPES)}")
        kind, words = TYPES[key]
        items = value if isinstance(value, list) else []
        if not isinstance(value, kind) or not all(isinstance(item, str) for item in items):
            raise GateError(f"{PATH}: {key}: give {words}")
        if words == "a path" and value:
            given[key] = posixpath.normpath(str(value))
    for key in ("lane", "entries", "baseline"):
        if not given.get(key):
            raise GateError(f"{PATH}: {key} is missing")
    settings = Settings(**given)
    if settings.kit and not (settings.lane == "rank" and settings.kit.endswith(".yaml")):
        raise GateError(f"{PATH}: kit: only the rank lane has one, and it is a .yaml file")
    return settings
