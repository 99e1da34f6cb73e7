"""``bp.run``: check the request, cut it into blocks, play them and collect the results."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from .. import _checks as checks
from ..envs.distributions import as_distribution
from ..learners.custom import as_built_in
from ..settings import Setting
from .job import Job
from .loop import rehearse
from .progress import Progress
from .results import Results
from .threads import Piece, play_all, usable_cores


def run(
    env: Any,
    learners: Any,
    setting: Setting,
    *,
    n_agents: int | Iterable[int] = 1,
    replicates: int = 100,
    seed: int | None = 0,
    threads: int | None = None,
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
        threads: by default, one for each core.
        progress: whether long work shows a progress bar.

    Returns:
        ``regret`` and ``realized_regret``, cumulative and per agent, over (learner, n_agents,
        replicate, step); ``rounds`` and ``agent_sd`` for each replicate; each world's ``optimum``;
        ``prior_matches_world``; and any MCMC diagnostics. The attributes hold the configuration,
        the seed and the versions, as JSON text.
    """
    jobs = _jobs(env, learners, setting, n_agents, seed)
    replicates = checks.integer("replicates", replicates, 1, checks.MAX_REPLICATES)
    threads = usable_cores() if threads is None else checks.integer("threads", threads)
    results = Results(jobs, replicates)
    total = replicates * setting.steps * sum(n for _, n in jobs)
    with Progress(total, bool(progress)) as shown:
        if len(results.names) > 1:
            for name in results.names:
                rehearse(jobs[name, min(results.sizes)])
        pieces = [
            Piece(key, job, range(start, min(start + size, replicates)))
            for key, job in jobs.items()
            for size in [job.block_size(replicates, threads)]
            for start in range(0, replicates, size)
        ]
        for piece, outcome in play_all(pieces, threads, shown.tick):
            results.put(piece.key, piece.replicates, outcome)
    return results.dataset()


def _jobs(
    env: Any, learners: Any, setting: Any, n_agents: Any, seed: Any
) -> dict[tuple[str, int], Job]:
    env = as_distribution(env)
    if not isinstance(setting, Setting):
        raise TypeError(
            f"setting must be bp.Episodic(horizon, episodes) or bp.Continuing(steps), not {setting!r}"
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
