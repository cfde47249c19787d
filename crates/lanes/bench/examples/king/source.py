"""The starter agent: it puts every task to one model, which its weights name."""

from collections.abc import Callable

CallModel = Callable[..., str]


def build_agent(weights: bytes) -> Callable[[str, CallModel], str]:
    model = weights.decode().strip()

    def agent(prompt: str, call_model: CallModel) -> str:
        return call_model(model, [{"role": "user", "content": prompt}], {"max_tokens": 512})

    return agent
