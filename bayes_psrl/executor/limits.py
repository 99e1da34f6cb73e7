"""The memory that a run needs, and the refusal of one that cannot fit."""

import contextlib
import math
from collections.abc import Collection
from pathlib import Path

from .._compiled.tiles import padded
from ..models.beliefs import is_all_closed_form
from .describe import model_of
from .job import Job, n_points

_SURELY_FITS = 2**27
_BLOCK_BYTES = 2**26
_BLOCK_CELLS = 2**20  # numbers that a round touches: more leave the cache, fewer wait on Python
_WORTH_THREADS = 2**17  # of those numbers
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

Needs = dict[str, int]  # bytes, by what they are for and what to reduce


def machine_bytes() -> int:
    """The machine's memory, or its container's if that is less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)


def outcome_bytes(job: Job) -> int:
    """What is recorded of one replicate."""
    return 16 * n_points(job.setting) + 32


def replicate_needs(job: Job) -> Needs:
    """About what one replicate holds while it is played."""
    learner, (S, A) = job.learner, job.env.layout.shape
    users = model_of(learner), getattr(learner, "learner", None)
    keeps_rows = any(getattr(user, "needs_rows", False) for user in users)
    noise = getattr(getattr(job.env, "mdp", None), "noise", None)
    needs = {
        f"models and plans of {S:,} states and {A:,} actions: reduce the states, the actions, "
        "the horizon or n_agents": job.replicate_bytes + 3 * outcome_bytes(job)
    }
    if keeps_rows or callable(noise):
        needs["the raw steps of one round: reduce n_agents or the horizon"] = job.log_bytes
    if keeps_rows:  # four columns, held twice while they are joined
        needs["the raw rows that needs_rows keeps: reduce n_agents or the steps"] = (
            64 * job.n_agents * job.setting.steps
        )
    if _draws_for_whole_team(users[0]):
        needs["a whole team's draws from a sampler: reduce n_agents, the states or the actions"] = (
            job.policies * (24 * job.cells + 4 * (job.setting.horizon or 1) * (S + 15))
        )
    return needs


def _draws_for_whole_team(model: object) -> bool:
    parts = getattr(model, "parts", None)
    if isinstance(parts, tuple):
        return any(map(_draws_for_whole_team, parts))
    return hasattr(model, "sample_with_diagnostics")


def block_size(job: Job, replicates: int, workers: int) -> int:
    """As many replicates as stay in cache; fewer if each holds much, or for fair shares."""
    if job.crowd:
        return 1
    policy = min(job.setting.horizon or 1, 16) * padded(job.env.layout.n_states)  # stages in use
    touched = (job.cells + policy) * min(job.policies, job.chunk) + 3 * job.cells + 512
    if (model := model_of(job.learner)) is not None and not is_all_closed_form(model):
        touched *= 2  # its draws are in double precision
    held = sum(replicate_needs(job).values()) + job.log_bytes
    blocks = math.ceil(replicates / max(1, min(_BLOCK_CELLS // touched, _BLOCK_BYTES // held)))
    if replicates * (touched + job.log_bytes // 64) >= _WORTH_THREADS:
        blocks = workers * math.ceil(blocks / workers)
    return math.ceil(replicates / blocks)


def fit(jobs: Collection[Job], replicates: int, threads: int) -> int:
    """The most threads, up to ``threads``, that memory allows. If not even one fits, raise.

    With no threads, the work is done elsewhere and only the results need room.
    """
    recorded = len(jobs) * replicates * outcome_bytes(next(iter(jobs)))
    largest = max(map(replicate_needs, jobs), key=lambda needs: sum(needs.values()))
    needs = {"the results: reduce the replicates, the learners or the team sizes": recorded}
    needs |= largest if threads else {}
    if (total := sum(needs.values())) <= _SURELY_FITS:
        return threads
    available = machine_bytes()
    if total > available:
        most = max(needs, key=needs.__getitem__)
        raise ValueError(
            f"this run needs about {_size(total)} of memory, but the machine has "
            f"{_size(available)}; {_size(needs[most])} is for {most}"
        )
    each = max(2 * _BLOCK_BYTES, total - recorded)
    return min(threads, max(1, (available - recorded) // each))


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB"
