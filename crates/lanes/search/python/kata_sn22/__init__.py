"""The SN22 lane for Kata, played by the `dethrone` binary."""

from __future__ import annotations

from typing import Any


def __getattr__(name: str) -> Any:
    # Only the plugin itself needs Kata, so the rest can be imported without it.
    if name == "SN22_DESEARCH_PLUGIN":
        from .plugin import PLUGIN

        return PLUGIN
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
