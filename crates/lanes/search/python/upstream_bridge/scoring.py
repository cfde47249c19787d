"""Hands one pool to upstream's scheduler, and notes what each of its parts returns."""

from __future__ import annotations

from datetime import datetime, timezone
from importlib import import_module
from types import SimpleNamespace
from typing import Any

UID = 0
SIDES = ("king", "challenger")

upstream = SimpleNamespace()


def load() -> None:
    scrapers = "neurons.validators.scrapers."
    upstream.protocol = import_module("desearch.protocol")
    upstream.scheduler = import_module("neurons.validators.scoring.query_scheduler")
    upstream.validators = {
        "ai_search": import_module(
            scrapers + "advanced_scraper_validator"
        ).AdvancedScraperValidator,
        "x_search": import_module(scrapers + "x_scraper_validator").XScraperValidator,
    }


def combine(standings: dict[str, dict[str, list[float] | None]]) -> dict[str, float]:
    pools = {}
    for kind, mode in upstream.scheduler.POOL_SHARES:
        sides = standings.get(f"{kind.value}:{mode.value}" if mode else kind.value, {})
        pools[kind, mode] = {side: tuple(result) for side, result in sides.items() if result}
    scores = upstream.scheduler.combine_pool_scores(pools)
    return {side: scores.get(side, 0.0) for side in SIDES}


async def score_pool(cases: list[dict[str, Any]]) -> dict[str, Any]:
    """Returns the pool's score in the shape that `dethrone search score` prints."""
    kind = cases[0]["task"]["search_type"]
    validator = upstream.validators[kind](_neuron())
    watcher = Watcher(validator)
    scheduler = upstream.scheduler.QueryScheduler(validator.neuron, None, None, {kind: validator})
    scheduler._sample_deep_synth = lambda _: {at for at, case in enumerate(cases) if case["deep"]}
    scheduler._record_quality = _ignore
    items = [{"uid": UID, "response": _synapse(case)} for case in cases]
    window = datetime.fromtimestamp(0, timezone.utc)
    (by_uid,) = (await scheduler._score_one_type(kind, {kind: items}, {}, window, "", {})).values()
    totals = dict(zip(("q_gate", "q_weight", "volume", "deep_count"), by_uid[UID]))
    return {**totals, "faults": watcher.faults, "tasks": [*map(watcher.describe, cases)]}


class Watcher:
    """Wraps a validator's parts so that their results are noted. It changes none of them."""

    def __init__(self, validator: Any) -> None:
        self.faults: list[str] = []
        self._seen: dict[str, dict[str, dict[str, float]]] = {}
        for penalty in validator.penalty_functions:
            name = penalty.name.removesuffix("_penalty")
            self._watch(penalty, "apply_penalties", "penalties", lambda r, n=name: {n: r[1]})
        for model, name in zip(validator.reward_functions, ("content", "summary")):
            self._watch(model, "apply", "components", lambda r, n=name: {n: r[0]})
        speed = validator.performance_model
        self._watch(speed, "get_rewards", "components", _speeds)
        self._watch(validator, "compute_cheap_scores", "cheap_batch", lambda r: {"multiplier": r})
        totals = "compute_rewards_and_penalties"
        self._watch(validator, totals, "deep_batch", lambda r: {"reward": r[0], "gate": r[5]})

    def describe(self, case: dict[str, Any]) -> dict[str, Any]:
        task_id, batch = case["task"]["task_id"], "deep_batch" if case["deep"] else "cheap_batch"
        score = {"task_id": task_id, "deep": case["deep"], "malformed": case["malformed"]}
        score |= dict.fromkeys(("multiplier", "reward", "gate", "components", "penalties"))
        if batch in self.faults:
            return score | ({"reward": 0.0, "gate": 0.0} if case["deep"] else {"multiplier": 1.0})
        seen = self._seen[task_id]
        return score | seen.pop(batch) | seen

    def _watch(self, owner: object, method: str, group: str, columns: Any) -> None:
        original = getattr(owner, method)

        async def watched(*arguments: Any, **options: Any) -> Any:
            try:
                result = await original(*arguments, **options)
            except Exception:
                self.faults += [group] if group.endswith("_batch") else []
                raise
            for name, values in columns(result).items():
                for response, value in zip(options.get("responses") or arguments[0], values):
                    noted = self._seen.setdefault(response.axon.task_id, {})
                    noted.setdefault(group, {})[name] = float(value)
            return result

        setattr(owner, method, watched)


def _speeds(result: Any) -> dict[str, Any]:
    numpy = import_module("numpy")
    return {"performance": numpy.array([event.reward for event in result[0]], numpy.float32)}


async def _ignore(*_: object) -> None:
    return None


def _neuron() -> SimpleNamespace:
    # Any model but OpenAI's sends the judge's calls to `call_chutes`, which is routed to dethrone.
    judge = upstream.protocol.ScoringModel.QWEN3_5_397B
    settings = SimpleNamespace(scoring_model=judge, disable_log_rewards=True)
    return SimpleNamespace(
        config=SimpleNamespace(netuid=22, wandb_on=False, neuron=settings),
        metagraph=SimpleNamespace(hotkeys=["contestant"], axons=[]),
        validator_identity={},
        utility_api=None,
    )


def _synapse(case: dict[str, Any]) -> Any:
    task = case["task"]
    is_x = task["search_type"] == "x_search"
    model = (
        upstream.protocol.TwitterSearchSynapse
        if is_x
        else upstream.protocol.ScraperStreamingSynapse
    )
    fields = {
        **task,
        **case["answer"],
        "max_execution_time": task["limits"]["max_execution_time"],
        "axon": SimpleNamespace(hotkey="contestant", task_id=task["task_id"]),
        "dendrite": SimpleNamespace(process_time=case["seconds"], status_code=200),
    }
    return model(**{name: value for name, value in fields.items() if name in model.model_fields})
