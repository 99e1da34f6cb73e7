"""Where commands write, and how they print tables."""

import contextlib
import filecmp
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import pandas as pd

from .._atomic import HIDDEN


class Output:
    """A folder, known to be writable. What new files would replace moves to ``earlier-<i>/``."""

    def __init__(self, folder: Path, names: Iterable[str] = ()) -> None:
        self.folder = folder
        self.earlier: Path | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(prefix=HIDDEN, dir=folder).close()
        except OSError as error:
            reason = "it is not a folder" if folder.is_file() else error.strerror
            raise ValueError(f"cannot write to {folder}: {reason}") from None
        for path in (folder / name for name in names):
            if os.path.exists(path) and not path.is_file():
                raise ValueError(f"cannot write {path}: it exists, and is not a file")
        os.environ.setdefault("SOURCE_DATE_EPOCH", "0")  # undated, equal figures are equal files

    @contextlib.contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty folder, whose files move into this one once all are complete."""
        with tempfile.TemporaryDirectory(prefix=HIDDEN, dir=self.folder) as stage:
            yield Path(stage)
            for new in sorted(Path(stage).iterdir()):
                old = self.folder / new.name
                if old.exists() and not filecmp.cmp(old, new, shallow=False):
                    old.rename(self._earlier() / old.name)
                new.replace(old)

    def _earlier(self) -> Path:
        names = (self.folder / f"earlier-{i}" for i in itertools.count(1))
        while self.earlier is None:
            with contextlib.suppress(FileExistsError):
                (folder := next(names)).mkdir()
                self.earlier = folder
                click.echo(f"Moving earlier files of the same names to {folder}", err=True)
        return self.earlier


def show_summary(summary: pd.DataFrame, variable: str = "regret", prob: float = 0.95) -> None:
    """Print the columns of ``bp.summary`` that fit a terminal."""
    name = variable.replace("_", " ").capitalize()
    click.echo(
        f"{name} per agent, with {100 * prob:g}% intervals for the mean and of the outcomes (hdi)"
    )
    columns = ["replicates", "mean", "se", "mean_lb", "mean_ub", "sd", "hdi_lb", "hdi_ub"]
    click.echo(summary[columns].to_string(float_format="{:.5g}".format, na_rep="-"))
