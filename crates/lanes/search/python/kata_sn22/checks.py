"""What is checked before anything is spent: the deployment, and each entry."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import settings
from .binary import SAID_NO, LaneError, call


def manifest(seed: str, config: Mapping[str, Any]) -> Any:
    """The epoch that `seed` deals from the pool. Nothing if there is no pool file."""
    pool = settings.question_pool(config)
    official = ["--official"] if settings.is_official() else []
    deal = ("search", "questions", "deal", f"--seed={seed}", *official, *settings.models())
    return call(*deal, "--", pool).document if pool else None


def declared_hashes() -> None:
    policy = call("search", "policy", "--json", *settings.models()).document
    for name in ("scorer_policy_hash", "route_policy_hash"):
        if settings.required(name.upper()).lower() != policy[name]:
            raise LaneError(f"{settings.PREFIX}{name.upper()} must be {policy[name]}")


def room() -> None:
    url = settings.required("ROOM_URL")
    is_private = url.startswith("https://") or urlsplit(url).hostname in ("localhost", "127.0.0.1")
    if not is_private and not settings.switch("ALLOW_INSECURE_ROOM_URL"):
        raise LaneError(f"{settings.PREFIX}ROOM_URL must be https")
    theirs = call("room", "inspect", "--json", *settings.trust(), "--", url).document["policy_hash"]
    if settings.is_official() and theirs != settings.required("SCORER_POLICY_HASH").lower():
        raise LaneError(f"the room runs policy {theirs}, which is not the declared one")


def secret() -> None:
    if not os.environ.get("KATA_ROOM_AUTH_SECRET", "").strip():
        raise LaneError("KATA_ROOM_AUTH_SECRET is not set")


def scorer() -> None:
    if settings.is_official():
        settings.required("UPSTREAM")
    call("search", "policy", "--json", *settings.options(upstream="UPSTREAM"))


def preflight() -> list[dict[str, str]]:
    checks: list[Callable[[], object]] = [
        lambda: settings.duel({}),
        lambda: manifest("preflight", {}),
        lambda: (settings.attempts(), settings.first_wait()),
        lambda: room() if settings.in_rooms() else None,
        lambda: secret() if settings.in_rooms() else None,
        lambda: declared_hashes() if settings.is_official() else None,
        scorer,
    ]
    errors: dict[str, None] = {}
    for check in checks:
        try:
            check()
        except LaneError as error:
            errors[str(error)] = None
    found = [{"level": "error", "message": message} for message in errors]
    if not errors and not settings.is_official():
        found.append({"level": "warning", "message": "these duels are rehearsals, not official"})
    return found


def findings(folder: str, *more: str) -> list[dict[str, Any]]:
    """In the shape of Kata's `ScreeningFinding`."""
    checked = call("check", "--no-run", "--json", *more, "--", folder, allow=(SAID_NO,))
    return [
        {
            "rule_id": f"sn22.{found['rule']}",
            "severity": found["severity"],
            "path": found["path"] or None,
            "line": found["line"],
            "reason": found["reason"],
            "evidence": found["remedy"],
        }
        for found in checked.document["findings"]
    ]


def rejections(folder: str) -> list[dict[str, Any]]:
    found = findings(folder, *(["--official"] if settings.in_rooms() else []))
    return [finding for finding in found if finding["severity"] == "reject"]


def embedded_questions(files: Mapping[str, str], strict: bool) -> list[dict[str, Any]]:
    more = settings.options(questions="QUESTION_POOL", corpus="CORPUS")
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, name)
            if not Path(name).is_absolute() and ".." not in path.parts:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, encoding="utf-8")
        found = findings(folder, *more, *(["--strict"] if strict else []))
    return [finding for finding in found if finding["rule_id"] == "sn22.embedded-question"]
