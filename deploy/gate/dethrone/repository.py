"""Reading a pull request and the reigning champion from git's objects, with nothing checked out."""

import base64
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from settings import GateError, Settings

MAX_FILES = 1000
MAX_BYTES = 100 << 20
NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
FILE_MODES = ("100644", "100755")


class Refused(Exception):
    """Why a pull request that touches the contest cannot be scored."""


@dataclass(frozen=True)
class Entry:
    """A file or a folder, by its path and its object's id."""

    path: str
    id: str


@dataclass(frozen=True)
class Challenge:
    """An entry as it would be merged, and the champion that it must beat."""

    kind: str
    challenger: Entry
    king: Entry
    reign_began: int

    @property
    def pairing(self) -> str:
        """What a result must name to be this challenge's."""
        return f"{self.king.id} {self.challenger.id}"


@dataclass(frozen=True)
class Item:
    """One line of a tree's listing."""

    mode: str
    id: str
    size: int
    path: str


def git(*arguments: str, allowed: tuple[int, ...] = (0,), **variables: str) -> bytes:
    command = ["git", "--literal-pathspecs", *arguments]
    ran = subprocess.run(command, capture_output=True, env={**os.environ, **variables})
    if ran.returncode not in allowed:
        raise GateError(f"git {arguments[0]}: {os.fsdecode(ran.stderr).strip()}")
    return ran.stdout


def fields(output: bytes) -> list[str]:
    """The fields of what git prints under `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def fetch(ref: str, token: str) -> str:
    """Fetches one ref, and returns its commit."""
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    git(
        *("fetch", "--no-tags", "--no-recurse-submodules", "origin", ref),
        allowed=(0,),
        GIT_CONFIG_COUNT="1",
        GIT_CONFIG_KEY_0="http.extraHeader",
        GIT_CONFIG_VALUE_0=f"Authorization: Basic {login}",
    )
    return git("rev-parse", "FETCH_HEAD").decode().strip()


def listing(*arguments: str) -> list[Item]:
    items = []
    for line in fields(git("ls-tree", "-z", "--long", *arguments)):
        head, path = line.split("\t", 1)
        mode, kind, object_id, size = head.split()
        items.append(Item(mode, object_id, int(size) if kind == "blob" else 0, path))
    return items


def entry_at(tree: str, path: str) -> Optional[Entry]:
    return next((Entry(path, item.id) for item in listing(tree, "--", path)), None)


def entries_in(tree: str, folder: str) -> list[Entry]:
    """The folders and Python files in `folder` that are named as entries are."""
    return [
        Entry(item.path, item.id)
        for item in listing(tree, "--", f"{folder}/")
        if re.fullmatch(NAME + ("" if item.mode == "040000" else r"\.py"), Path(item.path).name)
    ]


def history(base: str, path: str) -> list[tuple[str, int, list[str]]]:
    """Each commit of the branch itself that changed `path`, with its time and parents."""
    log = git("log", "--first-parent", "--format=%H %ct %P", base, "--", path).decode()
    return [(words[0], int(words[1]), words[2:]) for words in map(str.split, log.splitlines())]


def champion(base: str, settings: Settings) -> tuple[Entry, int]:
    """The entry that was merged last and is still there, or else the baseline, and since when."""
    present = entries_in(base, settings.entries)
    for commit, time, parents in history(base, settings.entries):
        before = entries_in(parents[0], settings.entries) if parents else []
        after = entries_in(commit, settings.entries)
        # An entry that was only edited or renamed is not new.
        old = {name for entry in before for name in (entry.path, entry.id)}
        new = [entry for entry in after if not old & {entry.path, entry.id}]
        names = {name for entry in new for name in (entry.path, entry.id)}
        heirs = [entry for entry in present if names & {entry.path, entry.id}]
        if len(new) == 1 and heirs:
            return heirs[0], time
        if settings.baseline in names:
            break
        if heirs:
            raise GateError(f"commit {commit} adds several entries, so none is the champion")
    return incumbent(base, settings.baseline)


def incumbent(base: str, path: str) -> tuple[Entry, int]:
    """What the base has at `path`, and since when."""
    entry = entry_at(base, path)
    if entry is None:
        raise GateError(f"the settings name {path}, which the default branch does not have")
    return entry, history(base, path)[0][1]


def challenge_of(base: str, head: str, settings: Settings) -> Optional[Challenge]:
    """What merging `head` into `base` would enter, if it touches the contest at all."""
    merge = git("merge-tree", "--write-tree", "-z", "--no-messages", base, head, allowed=(0, 1))
    merged, *conflicts = fields(merge)
    changed = fields(git("diff-tree", "-r", "-z", "--name-only", "--no-renames", base, merged))
    contested = [path for path in (settings.entries, settings.baseline, settings.kit) if path]
    if not any(is_within(path, part) for path in changed for part in contested):
        return None
    if conflicts:
        raise Refused("It conflicts with the default branch. Bring it up to date.")
    if changed == [settings.kit]:
        kits = [item for item in listing(merged, "--", settings.kit) if item.mode in FILE_MODES]
        if not kits:
            raise Refused("The kit must stay an ordinary file.")
        return Challenge("kit", Entry(settings.kit, kits[0].id), *incumbent(base, settings.kit))
    for entry in entries_in(merged, settings.entries):
        if all(is_within(path, entry.path) for path in changed) and not entry_at(base, entry.path):
            files_of(merged, entry)
            return Challenge("code", entry, *champion(base, settings))
    raise Refused(
        f"Add one new folder or Python file to {settings.entries}, and change nothing else. "
        "Its name may have letters, digits, _ and -."
    )


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def files_of(tree: str, entry: Entry) -> list[Item]:
    """An entry's files, if they are ordinary ones and within the limits."""
    files = listing("-r", tree, "--", entry.path)
    if any(file.mode not in FILE_MODES or ".." in file.path.split("/") for file in files):
        raise Refused("An entry holds only ordinary files, and no link or submodule.")
    if len(files) > MAX_FILES or sum(file.size for file in files) > MAX_BYTES:
        raise Refused(f"An entry has at most {MAX_FILES} files and {MAX_BYTES >> 20} MiB.")
    return files


def write_out(entry: Entry, folder: Path) -> None:
    """Writes an entry under `folder`, at its own path."""
    is_file = git("cat-file", "-t", entry.id).strip() == b"blob"
    files = [Item("", entry.id, 0, "")] if is_file else listing("-r", entry.id)
    for file in files:
        target = folder / entry.path / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(git("cat-file", "blob", file.id))
