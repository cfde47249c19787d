"""The few calls that the gate makes to GitHub's REST API."""

import json
import os
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any, Optional

from settings import GateError


class GitHub:
    """The repository, and the run of the entry workflow that started the gate."""

    def __init__(self) -> None:
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        self.token = os.environ["GH_TOKEN"]
        self.run = event["workflow_run"]
        self.head: str = self.run["head_sha"]
        self.branch: str = event["repository"]["default_branch"]
        self.url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}"

    def pull_request(self) -> Optional[int]:
        """The open pull request that still has this head. A fork's event does not name it."""
        owner = self.run["head_repository"]["owner"]["login"]
        head = f"{owner}:{self.run['head_branch']}"
        pulls = self.get("pulls", state="open", base=self.branch, head=head)
        return next((pull["number"] for pull in pulls if pull["head"]["sha"] == self.head), None)

    def runs_since(self, moment: int) -> int:
        """How often the gate has been started since then, which no number of tries exceeds."""
        since = time.strftime(">=%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
        path = f"actions/workflows/{self.run['workflow_id']}/runs"
        return int(self.get(path, created=since, per_page="1")["total_count"])

    def comment(self, number: int, text: str) -> None:
        self.call("POST", f"issues/{number}/comments", {"body": text})

    def set_status(self, state: str, description: str) -> None:
        status = {"context": "dethrone", "state": state, "description": description[:140]}
        self.call("POST", f"statuses/{self.head}", status)

    def merge(self, number: int) -> None:
        """Merges a pull request. GitHub refuses if its head has moved."""
        self.call("PUT", f"pulls/{number}/merge", {"sha": self.head, "merge_method": "squash"})

    def get(self, path: str, **query: str) -> Any:
        return self.call("GET", f"{path}?{urllib.parse.urlencode(query)}", None)

    def call(self, method: str, path: str, body: Optional[dict[str, str]]) -> Any:
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=60) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise GateError(f"{method} {path}: {error}: {error.read(500)!r}") from error
        except OSError as error:
            raise GateError(f"{method} {path}: {error}") from error
