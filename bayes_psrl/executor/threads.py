"""Playing blocks on this machine's cores. Kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from .job import Job
from .loop import Outcome, play


class Piece(NamedTuple):
    """A block of one job."""

    key: tuple[str, int]  # (learner, n_agents)
    job: Job
    replicates: range


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def play_all(
    pieces: Sequence[Piece], threads: int, tick: Callable[[int], None]
) -> Iterator[tuple[Piece, Outcome]]:
    """Yield each piece with its outcome, as it finishes.

    Threads take whole blocks. The last few blocks of large teams would leave some of them idle, so
    those are played one at a time, with the threads taking squads.
    """
    large = [i for i, piece in enumerate(pieces) if len(piece.job.squads) > 1]
    shared_out = large[len(large) - len(large) % threads :]
    if threads == 1 or (len(pieces) == 1 and not shared_out):
        for piece in pieces:
            yield piece, play(piece.job, piece.replicates, map, tick)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        futures = {
            pool.submit(play, piece.job, piece.replicates, map, tick): piece
            for i, piece in enumerate(pieces)
            if i not in shared_out
        }
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
        for piece in (pieces[i] for i in shared_out):
            yield piece, play(piece.job, piece.replicates, pool.map, tick)
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
