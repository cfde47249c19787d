"""One duel, and its result as Kata reads it."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from . import checks, settings
from .binary import DEFERRED, LaneError, call

EVALUATOR_ID, PACK, MODE = "sn22_desearch", "sn22__desearch", "miner"
PLUGIN_REVISION, JUDGE_POLICY_ID = "sn22-adapter-2", "sn22-upstream-evidence-v1"
VALIDATOR_IDENTITY = f"{PLUGIN_REVISION}/{JUDGE_POLICY_ID}"
SIGNAL = "sn22_combined_score"

POOLS = ("ai_search:fast", "ai_search:balanced", "ai_search:deep", "x_search")
POOL_NUMBERS = ("q_gate", "q_weight", "volume", "deep_count")
CATEGORIES = {"absent": "missing", "unreadable": "invalid", "not_bound_to_bundle": "invalid"}
LONGEST_WAIT = 15


class ChallengeDeferred(RuntimeError):
    """Nobody is zeroed or crowned. The same challenge, run again, plays only what is missing."""


@dataclass(frozen=True)
class Entry:
    submission_id: str
    path: str
    artifact_hash: str


def run(
    king: Entry,
    challenger: Entry,
    config: Mapping[str, Any],
    output_root: str,
    run_id: str | None,
    report: Callable[[str], None],
) -> dict[str, Any]:
    """`report` is told each change of state."""
    options = settings.duel(config)
    if settings.is_official():
        checks.declared_hashes()
        checks.manifest("preflight", config)
    # With no id, the pair names the folder, so that a second run finds the first one's jobs.
    name = run_id or f"{king.artifact_hash}|{challenger.artifact_hash}"
    folder = Path(output_root, f"sn22-{hashlib.sha256(name.encode()).hexdigest()[:16]}").resolve()
    options += [f"--out={folder}", *([f"--seed={run_id}"] if run_id else [])]

    (folder / "challenge_summary.json").unlink(missing_ok=True)
    report("executing")
    for attempt in range(settings.attempts()):
        time.sleep(min(settings.first_wait() * 2 ** (attempt - 1), LONGEST_WAIT) if attempt else 0)
        reply = call(
            "duel", "--json", *options, "--", king.path, challenger.path, allow=(DEFERRED,)
        )
        if reply.code != DEFERRED:
            break
    else:
        failure = {"status": "infrastructure_failure", "failure_category": "infrastructure"}
        write(folder / "challenge_result.json", {**failure, "detail": reply.diagnostics})
        report("deferred")
        raise ChallengeDeferred(reply.diagnostics)

    result = document(reply.document, king, challenger, folder)
    write(folder / "challenge_summary.json", summary(result))
    write(folder / "challenge_result.json", result)
    report("completed")
    return result


def only_candidate(candidates: list[tuple[str, str]]) -> tuple[str, str]:
    if len(candidates) != 1:
        raise LaneError(f"a duel has exactly one challenger, not {len(candidates)}")
    return candidates[0]


def document(duel: Any, king: Entry, challenger: Entry, folder: Path) -> dict[str, Any]:
    won, sides = duel["outcome"] == "dethroned", ("king", "challenger")
    summary_path = str(folder / "challenge_summary.json")
    entry = {**card(duel["challenger"], challenger, won), "challenge_summary_path": summary_path}

    def numbers(side: str, pool: str) -> list[float]:
        scored = duel[side]["pools"].get(pool)
        return [float(scored[name]) for name in POOL_NUMBERS] if scored else []

    return {
        **provenance(duel["deal_sha256"]),
        "challenge_id": duel["seed"],
        "task_manifest_sha256": duel["deal_sha256"],
        "scorer_policy_hash": duel["labels"]["policy"],
        "execution_order": sorted(sides, key=lambda side: side != duel["first"]),
        "rank_signal": SIGNAL,
        "pools": {pool: {side: numbers(side, pool) for side in sides} for pool in POOLS},
        "king": card(duel["king"], king, False),
        "challenger": entry,
        "entries": [entry],
        "isolated": True,
        "canary_requirements": {"provider_calls_per_side_min": 1, "positive_signals": [SIGNAL]},
        "labels": duel["labels"],
        "report_path": str(folder / "report.html"),
    }


def provenance(benchmark_identity: str) -> dict[str, Any]:
    """What identifies the contest that a challenge was played in."""
    policy = call("search", "policy", "--json").document["scorer_policy"]
    return {
        "schema_version": 1,
        "evaluator_id": EVALUATOR_ID,
        "lane_id": PACK,
        "protocol_version": 1,
        "plugin_revision": PLUGIN_REVISION,
        "judge_policy_id": JUDGE_POLICY_ID,
        "upstream_commit": policy["upstream_commit"],
        "benchmark_identity": benchmark_identity,
    }


def record_promotion(submission_id: str, benchmark_identity: str, public_root: str) -> None:
    """Publishes, beside a crown, which contest it was won in."""
    name = f"{benchmark_identity[:16] or 'unknown'}.json"
    path = Path(public_root).expanduser() / PACK / "promotions" / name
    write(path, {**provenance(benchmark_identity), "entry": submission_id})


def card(side: Any, entry: Entry, won: bool) -> dict[str, Any]:
    score, failure = round(side["score"], 12), side["credential_failure"]
    cause = failure and CATEGORIES.get(failure["cause"], failure["cause"])
    signal = {"name": SIGNAL, "value": score}
    return {
        "submission_id": entry.submission_id,
        "artifact_hash": entry.artifact_hash,
        "comparable": score,
        "passed": not failure,
        # The plugin never asks for --unconfined, and a report from an unconfined room is refused.
        "isolated": True,
        "signals": [{**signal, "direction": "higher_is_better", "priority": 1}],
        "rank_signals": [{**signal, "higher_better": True}],
        "detail": {name: side[name] for name in ("parts", "losses", "notes", "credential_failure")},
        "beats_king_pairwise": won,
        "failure_category": cause and f"credential_{cause}",
        "status": "credential_failure" if failure else "ok",
    }


def summary(result: Mapping[str, Any]) -> dict[str, Any]:
    """What Kata's verification and promotion read."""
    won = result["challenger"]["beats_king_pairwise"]
    return {
        "schema_version": 1,
        "run_id": result["challenge_id"],
        "benchmark_identity": result["benchmark_identity"],
        "mode": MODE,
        "candidate_artifact_hash": result["challenger"]["artifact_hash"],
        "king_artifact_hash": result["king"]["artifact_hash"],
        "validator_model": VALIDATOR_IDENTITY,
        "promotion_ready": won,
        "promotion_reason": f"the challenger {'dethroned' if won else 'did not dethrone'} the King",
    }


def read_summary(path: str | Path) -> SimpleNamespace:
    """A written `summary`, with its fields as attributes."""
    return SimpleNamespace(**json.loads(Path(path).expanduser().read_text(encoding="utf-8")))


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(json.dumps(content, indent=2, sort_keys=True) + "\n", encoding="utf-8")
    partial.replace(path)
