"""The base and candidate trees of a check."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synctune.errors import InputError
from synctune.experiment.scenario import Scenario

_PACKAGE_ROOT = "harness"


def _git(*arguments: str) -> str:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()
    except FileNotFoundError:
        raise InputError("--base needs git, which is not on PATH; or use --base-dir") from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"git {arguments[0]} failed: {(error.stderr.strip().splitlines() or [''])[-1]}") from None


def resolve_commit(ref: str) -> str:
    try:
        _git("rev-parse", "--show-toplevel")
    except InputError as error:
        raise InputError(f"--base needs a git repository around the current folder; {error}") from None
    try:
        return _git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except InputError:
        raise InputError(f"--base {ref!r} names no commit here; in a shallow CI clone, fetch it first") from None


@contextmanager
def checked_out(commit: str, scratch: Path) -> Iterator[Path]:
    """A temporary worktree. Yields its counterpart of the current folder."""
    worktree, inside = scratch / "base", _git("rev-parse", "--show-prefix")
    try:
        _git("worktree", "add", "--detach", str(worktree), commit)
        yield worktree / inside
    finally:
        with suppress(InputError):
            _git("worktree", "remove", "--force", str(worktree))


def package_root(here: Path, levels: int) -> Path | None:
    """The folder that holds a tree's own reference sync, at most `levels` above `here`."""
    roots = (folder / _PACKAGE_ROOT for folder in [here, *here.parents][: levels + 1])
    return next((root for root in roots if (root / "synctune" / "experiment" / "worker.py").is_file()), None)


def _levels_to_the_top() -> int:
    try:
        return _git("rev-parse", "--show-cdup").count("..")
    except InputError:
        return 0


def candidate_tree(scenario: Scenario) -> Path | None:
    """Inside a checkout of synctune, the code that is checked is the checkout's, whichever copy is installed."""
    return None if scenario.command else package_root(Path.cwd(), _levels_to_the_top())


def base_tree(scenario: Scenario, counterpart: Path, name: str) -> Path:
    """What the base side runs: the matching folder for a command, the base's own package for the reference sync."""
    if not scenario.command:
        if not (root := package_root(counterpart, _levels_to_the_top())):
            raise InputError(f"{name} holds no reference sync ({_PACKAGE_ROOT}/synctune), so there is no base to time")
        return root
    here, folder = Path.cwd().resolve(), scenario.folder.resolve()
    top = [here, *here.parents][_levels_to_the_top()]
    if not folder.is_relative_to(top):
        raise InputError(f"{scenario.source} lies outside {top}, so {name} has no matching folder to run it in")
    matching = [counterpart, *counterpart.parents][_levels_to_the_top()] / folder.relative_to(top)
    if folder.is_relative_to(here):
        matching = counterpart / folder.relative_to(here)
    if not matching.is_dir():
        raise InputError(f"{name} has no folder {folder.relative_to(top)}, so there is no base to time")
    return matching
