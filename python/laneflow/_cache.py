"""Compiled libraries on disk. An entry ends in the SHA-256 of the rest, which the loader never looks at."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ._driver import DRIVER, HOME
from ._native import Error, version


def get_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("LANEFLOW_CACHE") or shared / "laneflow") / "modules"


def get_key(parts: Sequence[bytes]) -> str:
    # Builds between two releases share a version.
    builds = [(each.stat().st_size, each.stat().st_mtime_ns) for each in (DRIVER, HOME / "lib/libLaneflowRuntime.a")]
    digests = [hashlib.sha256(each).digest() for each in parts]
    return hashlib.sha256(repr([version, builds, digests]).encode()).hexdigest()


def is_whole(entry: Path) -> bool:
    try:
        contents = memoryview(entry.read_bytes())
    except OSError:
        return False
    return hashlib.sha256(contents[:-32]).digest() == contents[-32:]


def fetch(parts: Sequence[bytes], build: Callable[[Path], object]) -> Path:
    """The entry for `parts`, which `build` writes if it must. It appears whole, so processes need no lock."""
    entry = get_folder() / f"{get_key(parts)}.so"
    if is_whole(entry):
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            build(draft := Path(folder, "draft.so"))
            with draft.open("ab") as file:
                file.write(hashlib.sha256(draft.read_bytes()).digest())
            draft.replace(entry)
    except OSError as error:
        raise Error(f"cannot fill the cache ({error}); set LANEFLOW_CACHE to a folder that can be written") from None
    return entry
