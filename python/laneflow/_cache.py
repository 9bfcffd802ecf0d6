"""Compiled libraries on disk. An entry ends in the SHA-256 of the rest, which the loader never looks at."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ._driver import DRIVER, HOME
from ._modules import Module, load
from ._native import Error, version

DEFAULT_BYTES = 4 << 30


def get_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LANEFLOW_CACHE") or shared / "laneflow") / "modules"


def get_key(parts: Sequence[bytes]) -> str:
    # Builds between two releases share a version.
    builds = [(each.stat().st_size, each.stat().st_mtime_ns) for each in (DRIVER, HOME / "lib/libLaneflowRuntime.a")]
    digests = [hashlib.sha256(each).digest() for each in parts]
    return hashlib.sha256(repr([version, builds, digests]).encode()).hexdigest()


def get_limit() -> int:
    text = os.environ.get("LANEFLOW_CACHE_BYTES") or str(DEFAULT_BYTES)
    if not text.isdecimal():
        raise Error(f"LANEFLOW_CACHE_BYTES is {text!r}; set it to a number of bytes, such as {DEFAULT_BYTES}")
    return int(text)


def digest(path: Path, size: int) -> bytes:
    """Of the first `size` bytes."""
    state = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(max(size - file.tell(), 0), 1 << 20)):
            state.update(chunk)
    return state.digest()


def is_whole(entry: Path) -> bool:
    try:
        with entry.open("rb") as file:
            return digest(entry, file.seek(-32, os.SEEK_END)) == file.read()
    except OSError:
        return False


def evict(limit: int) -> None:
    """Deletes the oldest entries, by use, and tuned plans, but never the last. Loaded ones go on working."""
    entries = []
    for entry in [*get_folder().glob("*.so"), *get_folder().with_name("plans").glob("*")]:
        with contextlib.suppress(OSError):
            entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry))
    total = sum(size for _, size, _ in entries)
    for _, size, entry in sorted(entries)[:-1]:
        if total > limit:
            total -= size
            with contextlib.suppress(OSError):
                entry.unlink()


def fetch(parts: Sequence[bytes], build: Callable[[Path], object]) -> Module:
    """The module for `parts`, which `build` writes if it must. An entry appears whole, so processes need no lock."""
    entry, limit = get_folder() / f"{get_key(parts)}.so", get_limit()
    # Another process may evict it at any moment, and the cache may be read-only.
    with contextlib.suppress(OSError):
        os.utime(entry)
    with contextlib.suppress(Error):
        if is_whole(entry):
            return load(entry)
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            build(draft := Path(folder, "draft.so"))
            with draft.open("ab") as file:
                file.write(digest(draft, draft.stat().st_size))
            module = load(draft)
            draft.replace(entry)
    except OSError as error:
        raise Error(f"cannot fill the cache ({error}); set LANEFLOW_CACHE to a folder that can be written") from None
    evict(limit)
    return module
