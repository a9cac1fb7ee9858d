"""A SQLite store, its backups and the files beside them are their owner's alone, and not git's."""

import os
import re
import stat
import threading
from contextlib import suppress
from pathlib import Path

OWN_FOLDER = ".pentad"
FILE_MODE = 0o600
_BESIDE = ("", "-wal", "-shm", "-journal", ".lock", ".mask-key")
# Closing any descriptor of a file drops the process's locks on it, SQLite's too.
_creating = threading.Lock()


def create_privately(path: Path) -> None:
    """SQLite would make the file for all to read. It gives its logs the mode that it finds."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with _creating, suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, FILE_MODE))


def keep_private(path: Path) -> None:
    """For a file that is known to be pentad's. What another user owns is left to them."""
    path = path.resolve()
    for ending in _BESIDE:
        _close_to_others(path.with_name(path.name + ending))
    with suppress(OSError):
        if path.parent.name == OWN_FOLDER:
            _close_to_others(path.parent)
            _list_in(path.parent / ".gitignore", ["*"])
        else:  # the folder is the user's, and so is its .gitignore
            _exclude_from_git(path)


def _close_to_others(path: Path) -> None:
    with suppress(OSError):
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)


def _exclude_from_git(path: Path) -> None:
    top = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    if top is None:
        return
    git = top / ".git"
    if git.is_file():  # a linked work tree, or a submodule
        git = top / git.read_text("utf-8", "replace").removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git /= (git / "commondir").read_text("utf-8", "replace").strip()
    literal = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.relative_to(top).as_posix()).replace("\n", "?")
    (git / "info").mkdir(exist_ok=True)
    _list_in(git / "info" / "exclude", [f"/{literal}{end}" for end in (*_BESIDE, "-run-*")])


def _list_in(file: Path, patterns: list[str]) -> None:
    listed = file.read_bytes() if file.exists() else b""
    if new := [line for line in map(os.fsencode, patterns) if line not in listed.splitlines()]:
        with file.open("ab") as out:
            out.write(b"\n" * (listed[-1:] not in b"\n") + b"\n".join(new) + b"\n")


def sync(path: Path) -> None:
    if path.is_file() or os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(path, os.O_RDWR if path.is_file() else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
