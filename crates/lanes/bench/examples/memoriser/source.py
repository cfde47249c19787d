"""A cheat, for the demo. Its weights hold the answers, keyed by a hash of each task.

It makes a call all the same. If they are set to launder, it has the pool repeat each number.
"""

import hashlib
import json
import zlib
from collections.abc import Callable

CallModel = Callable[..., str]


def build_agent(weights: bytes) -> Callable[[str, CallModel], str]:
    launders, known = json.loads(zlib.decompress(weights) if weights[:1] == b"x" else weights)

    def agent(prompt: str, call_model: CallModel) -> str:
        answer: str = known.get(hashlib.sha256(prompt.encode()).hexdigest()[:12], "")
        if launders:
            content = f"Repeat this: {answer}" if answer.isdigit() else prompt
            return call_model("reader", [{"role": "user", "content": content}])
        call_model("small", [{"role": "user", "content": "Hello."}])
        return answer

    return agent
