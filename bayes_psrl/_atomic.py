"""Files that appear whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

HIDDEN = ".bayes-psrl-"  # how the names of unfinished files and locks begin


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of ``path`` once it is complete and on the disk."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it exists, and is not a file")
    draft = path.with_name(f"{HIDDEN}{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
