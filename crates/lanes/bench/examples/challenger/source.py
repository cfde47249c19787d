"""A router: each task goes to the model that its weights name for that kind of task."""

import json
from collections.abc import Callable

CallModel = Callable[..., str]


def build_agent(weights: bytes) -> Callable[[str, CallModel], str]:
    routes: dict[str, str] = json.loads(weights)

    def agent(prompt: str, call_model: CallModel) -> str:
        is_choice = "\nA) " in prompt
        params = {"max_tokens": 16 if is_choice else 512}
        model = routes["choice" if is_choice else "number"]
        return call_model(model, [{"role": "user", "content": prompt}], params)

    return agent
