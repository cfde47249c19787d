"""Finds the files of the named packages and of those that they depend on.

Each is given by the name that it has inside a folder of `sys.path`, with its real path.
"""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata

STANDARD = os.path.dirname(os.__file__)
WHOLE_FOLDERS = (".dist-info", ".egg-info", ".libs")


def locate(module: str) -> Iterator[tuple[str, str]]:
    """The file or folder of a module, unless it is the standard library's."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return
    if spec is None:
        return
    folders = list(spec.submodule_search_locations or [])
    for path in folders or filter(None, [spec.origin if spec.has_location else None]):
        *parents, last = module.split(".")
        name = os.path.join(*parents, last if folders else os.path.basename(path))
        home = path[: -len(name)].rstrip(os.sep)
        if STANDARD not in (home, os.path.dirname(home)) or home.endswith("-packages"):
            yield name, path


def recorded(distribution: metadata.Distribution) -> list[str]:
    """The files that its installer recorded, which a system's own packages may lack."""
    rows = (distribution.read_text("RECORD") or "").splitlines()
    files = (row.rsplit(",", 2)[0].strip('"') for row in rows)
    return [file for file in files if file and not file.startswith(("..", "/"))]


def files_of(distribution: metadata.Distribution) -> Iterator[tuple[str, str]]:
    """Its packages whole. In a namespace that others may share, only its own files."""
    files = recorded(distribution)
    packages = {os.path.dirname(file) for file in files if file.endswith("/__init__.py")}
    roots = set()
    for file in files:
        parts = file.split("/")
        folders = ("/".join(parts[:depth]) for depth in range(1, len(parts)))
        whole = (name for name in folders if name in packages or name.endswith(WHOLE_FOLDERS))
        roots.add(next(whole, file))
    yield from ((root, str(distribution.locate_file(root))) for root in roots)
    # An editable install records only a pointer to its code.
    is_editable = not packages and any(file.endswith(".pth") for file in files)
    if not files or is_editable:
        names = distribution.read_text("top_level.txt") or distribution.metadata["Name"]
        for name in names.replace("-", "_").split():
            yield from locate(name)


def installed(names: Iterable[str]) -> Iterator[metadata.Distribution]:
    for name in names:
        try:
            yield metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue


def owners(module: str) -> list[metadata.Distribution]:
    """The distributions that installed a module. Most have its own name, which is quick to find."""
    own = re.compile(re.escape(module.replace(".", "/")) + "[./]")
    for candidates in (installed([module]), metadata.distributions()):
        if found := [each for each in candidates if any(map(own.match, recorded(each)))]:
            return found
    return list(installed([module]))


def requirements(distribution: metadata.Distribution) -> Iterator[str]:
    """The names of what it always needs. What only an extra needs is left out."""
    for requirement in distribution.requires or []:
        if not re.search(r";.*\bextra\b", requirement):
            yield re.split(r"[^\w.-]", requirement, maxsplit=1)[0]


def describe_packages(modules: list[str]) -> dict[str, object]:
    versions = {"python": sys.version.split()[0]}
    files: dict[str, str] = {}
    pending = []
    for module in modules:
        before = set(sys.modules)
        try:
            versions[module] = str(getattr(importlib.import_module(module), "__version__", ""))
        except Exception as error:
            return {"name": module, "cause": str(error)}
        found = owners(module)
        pending += found
        # With nothing to say what it needs, that is whatever importing it has loaded.
        loaded = set() if found else {name.partition(".")[0] for name in set(sys.modules) - before}
        # A namespace has no file of its own, and its owners say which parts are theirs.
        if not found or getattr(sys.modules[module], "__file__", None):
            loaded.add(module)
        files.update(pair for name in loaded for pair in locate(name))

    distributions: dict[str, str] = {}
    while pending:
        distribution = pending.pop()
        if distribution.metadata["Name"] not in distributions:
            distributions[distribution.metadata["Name"]] = distribution.version
            files.update(files_of(distribution))
            pending += installed(requirements(distribution))
    return {
        "files": {
            name: os.path.abspath(path) for name, path in files.items() if os.path.exists(path)
        },
        "versions": versions,
        "distributions": distributions,
    }
