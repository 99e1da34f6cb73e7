"""The files of a store: a manifest, and one ``.npz`` archive for each finished range of replicates.

A block's name says what it holds and ends in the checksum of its bytes, so that no writer can
replace a block by another and no reader can take a damaged one for whole.
"""

import contextlib
import io
import json
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from .._atomic import HIDDEN, replacing
from .loop import Outcome
from .threads import Key
from .traits import digest

FORMAT = 1
MANIFEST = "bayes-psrl-store.json"
_NAME = re.compile(r"(\w+-n\d+)-(\d+)-(\d+)-(\w+)-([0-9a-f]{8})\.npz")
_OF_THE_SYSTEM = (HIDDEN, ".DS_Store", ".nfs", "lost+found")

Manifest = dict[str, Any]


class Stored(NamedTuple):
    path: Path
    replicates: range
    variant: str
    checksum: int

    def read(self) -> Outcome | None:
        """The outcome, or None if the file is gone or damaged; a damaged one is removed."""
        with contextlib.suppress(FileNotFoundError):
            data = self.path.read_bytes()
            if zlib.crc32(data) == self.checksum:
                return dict(np.load(io.BytesIO(data), allow_pickle=False))
            self.path.unlink()
        return None


class Shelf:
    """A folder that is a store, or may become one. Nothing is written until there is a block."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise TypeError(f"store must be the path of a folder, not {folder!r}")
        self.folder = Path(folder).expanduser().absolute()
        if self.folder.exists() and not self.folder.is_dir():
            raise ValueError(f"{self.folder} is a file, but a store is a folder: choose another")
        names = os.listdir(self.folder) if self.folder.exists() else []
        others = [name for name in names if not name.startswith(_OF_THE_SYSTEM)]
        if others and not (self.folder / MANIFEST).exists():
            raise ValueError(
                f"{self.folder} is not a store, and holds other files, such as {min(others)}: "
                "choose a new or empty folder"
            )

    def manifest(self) -> Manifest | None:
        path = self.folder / MANIFEST
        if not path.exists():
            return None
        try:
            manifest = json.loads(path.read_bytes())
            version = manifest["format"]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is damaged: restore it, or choose another store") from None
        if version != FORMAT:
            raise ValueError(
                f"the store {self.folder} has format version {version}, but this release reads "
                f"version {FORMAT}: upgrade bayes-psrl"
            )
        return manifest

    def check_writable(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(prefix=HIDDEN, dir=self.folder).close()

    def amend(self, change: Callable[[Manifest | None], Manifest]) -> None:
        """Replace the manifest by a function of itself, while no other process can."""
        with FileLock(self.folder / f"{HIDDEN}lock"):
            old = self.manifest()
            if (new := {"format": FORMAT} | change(old)) != old:
                with replacing(self.folder / MANIFEST) as file:
                    file.write(json.dumps(new, indent=1).encode())

    def blocks(self, keys: list[Key]) -> dict[Key, list[Stored]]:
        """The blocks of these jobs, by their first replicate. They may overlap."""
        found: dict[str, list[Stored]] = {_stem(key): [] for key in keys}
        for path in self.folder.glob("blocks/*.npz"):
            if (match := _NAME.fullmatch(path.name)) and match[1] in found:
                replicates = range(int(match[2]), int(match[3]))
                found[match[1]].append(Stored(path, replicates, match[4], int(match[5], 16)))
        return {key: sorted(found[_stem(key)], key=lambda b: b.replicates.start) for key in keys}

    def write(self, key: Key, replicates: range, variant: str, outcome: Outcome) -> None:
        arrays: dict[str, Any] = outcome
        np.savez(archive := io.BytesIO(), **arrays)
        data = archive.getvalue()
        name = f"{_stem(key)}-{replicates.start}-{replicates.stop}-{variant}-{zlib.crc32(data):08x}"
        (self.folder / "blocks").mkdir(exist_ok=True)
        with replacing(self.folder / "blocks" / f"{name}.npz") as file:
            file.write(data)


def _stem(key: Key) -> str:
    return f"{digest(key[0])}-n{key[1]}"  # a learner's name may be any text
