"""``bayes-psrl run``."""

import contextlib
import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path

import click

from ..analysis import summary
from ..executor.run import run as run_teams
from ..netcdf import save
from ..settings import Continuing, Episodic, Setting
from . import options, specs
from .output import Output, show_summary


@click.command()
@click.option(
    "--world", required=True, metavar="SPEC", help=f"{', '.join(specs.WORLDS)} or file.py:name."
)
@click.option(
    "--learner", "learners", multiple=True, default=["psrl"], show_default=True, metavar="SPEC",
    help=f"{', '.join(specs.LEARNERS)} or file.py:name. Repeat it for several.",
)  # fmt: skip
@click.option("--prior", metavar="FILE.py:NAME", help="For every learner that takes one.")
@click.option("--horizon", type=click.IntRange(1), help="Steps in an episode.")
@click.option("--episodes", type=click.IntRange(1), help="Episodes for each agent.")
@click.option("--steps", type=click.IntRange(1), help="Steps for each agent, without episodes.")
@click.option(
    "--agents", multiple=True, default=["1"], show_default=True, metavar="N,N,...",
    help="Team sizes.",
)  # fmt: skip
@options.replicates
@options.seed
@options.threads
@options.store
@click.option("--scheduler", metavar="ADDRESS", help="Play on the Dask cluster at this address.")
@click.option(
    "--out", type=options.PATH, default="results.nc", show_default=True, help="The netCDF file."
)
def run(
    world: str, learners: tuple[str, ...], prior: str | None, horizon: int | None,
    episodes: int | None, steps: int | None, agents: tuple[str, ...], replicates: int, seed: int,
    threads: int | None, store: Path | None, scheduler: str | None, out: Path,
) -> None:  # fmt: skip
    """Run learners in a world and save their regret.

    A SPEC is a name, with any arguments after a colon, as in random:20,10 or psrl:draws=shared.

    \b
    bayes-psrl run --world river_swim --learner psrl --learner ucb \\
        --horizon 20 --episodes 100 --agents 1,10,100
    """
    setting, sizes = _setting(horizon, episodes, steps), _sizes(agents)
    env, team = specs.world(world), specs.team(learners, prior)
    output = Output(out.parent, [out.name])
    with _cluster(scheduler) as executor:
        results = run_teams(
            env, team, setting, n_agents=sizes, replicates=replicates, seed=seed, threads=threads,
            executor=executor, store=store,
        )  # fmt: skip
        with output.staged() as folder:
            save(results, folder / out.name)
    show_summary(summary(results))
    click.echo(f"Wrote {out}")


def _setting(horizon: int | None, episodes: int | None, steps: int | None) -> Setting:
    if horizon and episodes and not steps:
        return Episodic(horizon, episodes)
    if steps and not horizon and not episodes:
        return Continuing(steps)
    raise click.UsageError("give either --horizon and --episodes, or --steps alone")


def _sizes(agents: tuple[str, ...]) -> list[int]:
    typed = ",".join(agents)
    try:
        return [int(size) for size in typed.replace(",", " ").split()]
    except ValueError:
        raise click.UsageError(f"--agents takes whole numbers, as in 1,10, not {typed}") from None


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise ValueError("--scheduler needs Dask: pip install 'bayes-psrl[dask]'") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its errors are raised as well
    with Client(address, timeout=10, set_as_default=False) as client:
        if not client.nthreads():
            click.echo(f"Waiting for a worker to join {address}", err=True)
        yield client.get_executor()
