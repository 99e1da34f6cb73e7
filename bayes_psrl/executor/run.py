"""``bp.run``: check the request, cut it into blocks, play them and collect the results."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import xarray as xr

from .. import _checks as checks
from ..envs.distributions import as_distribution
from ..learners.custom import as_built_in
from ..settings import Setting
from .job import Job
from .limits import fit
from .loop import rehearse
from .progress import Progress
from .results import Results
from .threads import Finished, Piece, Tick, play_all, usable_cores


def run(
    env: Any,
    learners: Any,
    setting: Setting,
    *,
    n_agents: int | Iterable[int] = 1,
    replicates: int = 100,
    seed: int | None = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    store: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Run teams of agents in replicated worlds, and return their regret.

    Every number is a function of the seed, the replicate, the learner and the team size alone.
    Replicate i meets the same world under every learner and team size.

    Args:
        env: an ``MDP``, or a distribution of worlds from ``envs``.
        learners: a learner, or a dict of them by name.
        setting: ``Episodic(horizon, episodes)`` or ``Continuing(steps)``.
        n_agents: a team size, or several.
        replicates: the number of independent repeats.
        seed: a non-negative integer of any size, or None for a fresh one, which is recorded.
            With a store that already has a seed, None takes that one.
        threads: by default, one for each core; with an executor, one for each of its tasks.
        executor: any ``concurrent.futures`` executor, such as Dask's ``client.get_executor()``.
            It is left open.
        store: a folder that keeps finished replicates. A later run plays only what it lacks. One
            made under another configuration is refused.
        progress: whether long work shows a progress bar.

    Returns:
        ``regret`` and ``realized_regret``, cumulative and per agent, over (learner, n_agents,
        replicate, step); ``rounds`` and ``agent_sd`` for each replicate; each world's ``optimum``;
        ``prior_matches_world``; and any MCMC diagnostics. The attributes hold the configuration,
        the seed and the versions, as JSON text.
    """
    if store is not None:  # a plain run need not wait for these imports
        from .shelf import Shelf
        from .store import Store

        shelf = Shelf(store)
        if seed is None and (manifest := shelf.manifest()):
            seed = manifest["seed"]["value"]
    jobs = _jobs(env, learners, setting, n_agents, seed)
    replicates = checks.integer("replicates", replicates, 1, checks.MAX_REPLICATES)
    if executor is not None:
        _check_executor(executor)
    if threads is None:
        threads = usable_cores() if executor is None else 1
    threads = checks.integer("threads", threads)
    if executor is None:
        threads = fit(jobs.values(), replicates, threads)
    else:
        fit(jobs.values(), replicates, _threads_here(executor))

    results = Results(jobs, replicates)
    pieces = [Piece(key, job, range(replicates)) for key, job in jobs.items()]
    kept = None if store is None else Store(shelf, jobs)
    if kept:
        pieces = kept.restore(results, threads)
    total = setting.steps * sum(len(piece.replicates) * piece.job.n_agents for piece in pieces)
    with Progress(total, bool(progress)) as shown:
        if pieces and executor is None and len(results.names) > 1:
            for name in results.names:
                rehearse(jobs[name, min(results.sizes)])
        with contextlib.closing(_played(pieces, threads, executor, bool(kept), shown.tick)) as done:
            for piece, outcome in done:
                if kept:
                    kept.keep(piece, outcome)
                results.put(piece.key, piece.replicates, outcome)
    return results.dataset()


def _played(
    pieces: list[Piece], threads: int, executor: Executor | None, stored: bool, tick: Tick
) -> Finished:
    if executor is None and not stored:
        blocks = [block for piece in pieces for block in piece.blocks(threads)]
        return play_all(blocks, threads, tick)
    from .tasks import play_here, play_on

    if executor is None:
        return play_here(pieces, threads, tick)
    return play_on(executor, pieces, threads, tick)


def _check_executor(executor: Any) -> None:
    if hasattr(executor, "get_executor"):
        raise TypeError("executor must be a Dask client's executor: pass client.get_executor()")
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor must be a concurrent.futures executor, not {executor!r:.80}")


def _threads_here(executor: Executor) -> int:
    """1 for the standard pools, which use this machine's memory. Other workers check their own."""
    return int(hasattr(executor, "_max_workers"))


def _jobs(
    env: Any, learners: Any, setting: Any, n_agents: Any, seed: Any
) -> dict[tuple[str, int], Job]:
    env = as_distribution(env)
    if not isinstance(setting, Setting):
        raise TypeError(
            "setting must be bp.Episodic(horizon, episodes) or bp.Continuing(steps), "
            f"not {setting!r}"
        )
    if isinstance(learners, list | tuple):
        raise TypeError('give several learners as a dict of names, such as {"psrl": PSRL(), ...}')
    if not isinstance(learners, Mapping):
        learners = {type(learners).__name__: learners}
    if not learners or not all(isinstance(name, str) for name in learners):
        raise ValueError(f"learners must hold at least one, named by strings, not {list(learners)}")
    several = np.iterable(n_agents) and not isinstance(n_agents, str)
    sizes = [
        checks.integer("n_agents", n, 1, checks.MAX_AGENTS)
        for n in (n_agents if several else [n_agents])
    ]
    if not sizes or len(set(sizes)) < len(sizes):
        raise ValueError(f"n_agents must list one or more team sizes, each once, not {sizes}")
    seed = np.random.SeedSequence().entropy if seed is None else checks.integer("seed", seed, 0)
    return {
        (name, n): Job(env, built_in, setting, n, seed)
        for name, learner in learners.items()
        for built_in in [as_built_in(learner)]
        for n in sizes
    }
