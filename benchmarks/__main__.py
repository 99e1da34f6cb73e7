"""Time every public job beside its peer: ``python -m benchmarks [section ...]``."""

import os

for _library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):  # before NumPy loads
    os.environ[f"{_library}_NUM_THREADS"] = "1"

import click  # noqa: E402

from . import against_numpy, against_peers, in_use  # noqa: E402
from .timing import report  # noqa: E402

SECTIONS = {
    "paper": against_numpy.paper,
    "grid": against_numpy.grid,
    "own-model": against_numpy.own_model,
    "learners": against_peers.learners,
    "planners": against_peers.planners,
    "threads": in_use.threads,
    "team": in_use.team,
    "start": in_use.start,
}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    for name in sections or SECTIONS:
        report(SECTIONS[name])


main()
