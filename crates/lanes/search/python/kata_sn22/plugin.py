"""The object that Kata loads."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from kata.plugins import contract  # type: ignore[import-not-found, unused-ignore]
from kata.screening import models  # type: ignore[import-not-found, unused-ignore]

from . import challenge, checks, settings
from .binary import LaneError

PAIRED = "an SN22 score exists only beside a rival's. Use run_challenge"


class Epoch(NamedTuple):
    seed: str
    manifest: Any


class DesearchPlugin(contract.SubnetPlugin):  # type: ignore[misc, unused-ignore]
    evaluator_id = challenge.EVALUATOR_ID
    pack = challenge.PACK
    mode = challenge.MODE
    validator_identity = challenge.VALIDATOR_IDENTITY
    scoring_profile = contract.ScoringProfile.NOISY

    def environment_spec(self) -> Any:
        execution = "tee" if settings.in_rooms() else "sandbox"
        resources = {"protocol_version": 2}
        return contract.EnvSpec(network="relay_only", execution=execution, resources=resources)

    def sample_problems(self, *, seed: str, config: dict[str, Any]) -> Epoch:
        return Epoch(seed, checks.manifest(seed, config))

    def benchmark_identity(self, problems: Epoch) -> str:
        return str(problems.manifest["deal_sha256"]) if problems.manifest else ""

    def run_candidate(self, *, agent_path: str, problems: Epoch, context: object) -> object:
        raise LaneError(PAIRED)

    def score(self, raw: object, problems: Epoch) -> object:
        raise LaneError(PAIRED)

    def compare(self, a: Any, b: Any) -> int:
        ours, theirs = (a.passed, a.comparable), (b.passed, b.comparable)
        return int(ours > theirs) - int(ours < theirs)

    def beats_king(self, candidate: Any, king: Any) -> bool:
        return bool(candidate.passed and (king is None or candidate.comparable > king.comparable))

    def conformance_scorecards(self) -> tuple[Any, ...]:
        """A weak card and a strong one, for an installer to try the ordering on."""
        return tuple(contract.ScoreCard(comparable=score, passed=True) for score in (0.25, 0.75))

    def capacity_estimate(self, *, config: dict[str, Any]) -> dict[str, float]:
        """Contestants pay for every provider call, so the operator's bounds on those are zero."""
        runs = settings.JOB_COUNT * settings.attempts() if settings.in_rooms() else 0
        free = dict.fromkeys(("data_api_calls", "inference_calls", "scrape_units"), 0.0)
        return {**free, "tee_runs": float(runs)}

    def preflight(self) -> list[dict[str, str]]:
        return checks.preflight()

    def static_screen(self, submission_path: str) -> list[Any]:
        return [models.ScreeningFinding(**found) for found in checks.rejections(submission_path)]

    def benchmark_review(self, bundle_files: dict[str, str], *, strict: bool) -> tuple[Any, ...]:
        embedded = checks.embedded_questions(bundle_files, strict)
        found = [models.ScreeningFinding(**finding) for finding in embedded]
        return (found, [], float(len(found))) if strict else ([], found, float(len(found)))

    def add_challenge_arguments(self, parser: argparse.ArgumentParser) -> None:
        settings.add_arguments(parser)

    def build_challenge_config(self, args: argparse.Namespace) -> dict[str, int]:
        return settings.challenge_config(args)

    def load_challenge_summary(self, path: str | Path) -> Any:
        return challenge.read_summary(path)

    def record_promotion_provenance(
        self, *, entry: Any, verification: Any, summary: Any, public_root: str | None = None
    ) -> None:
        if public_root is not None:
            submission_id = getattr(entry, "submission_id", None) or str(entry)
            identity = getattr(summary, "benchmark_identity", "")
            challenge.record_promotion(submission_id, identity, public_root)

    def run_challenge(
        self,
        *,
        king_agent_path: str,
        candidates: list[tuple[str, str]],
        config: dict[str, Any],
        output_root: str,
        run_id: str | None = None,
        progress_path: str | None = None,
    ) -> dict[str, Any]:
        def report(state: str) -> None:
            if progress_path:
                challenge.write(Path(progress_path), {"schema_version": 1, "state": state})

        sides = ("king", king_agent_path), challenge.only_candidate(candidates)
        king, challenger = (challenge.Entry(id, path, self.hash_bundle(path)) for id, path in sides)
        return challenge.run(king, challenger, config, output_root, run_id, report)

    def challenge_result_json(self, result: dict[str, Any]) -> dict[str, Any]:
        return result

    def render_challenge_text(self, result: dict[str, Any]) -> str:
        king, challenger = result["king"], result["challenger"]
        verdict = "DETHRONED" if challenger["beats_king_pairwise"] else "HELD"
        scores = f"the challenger scores {challenger['comparable']:.3f}"
        return (
            f"{verdict}: {scores}, and the King {king['comparable']:.3f}.\n{result['report_path']}"
        )


PLUGIN = DesearchPlugin()
