"""Playing blocks on this machine's cores. Kernels release the GIL, so threads are enough."""

import functools
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from .job import Job
from .limits import block_size
from .loop import Outcome, play

Key = tuple[str, int]  # (learner, n_agents)
Tick = Callable[[int], object]

# Once glibc has freed a buffer this large, it keeps smaller ones for the next block to reuse,
# instead of returning them to the system and faulting them in again.
np.empty(30 * 2**20, np.uint8)


class Piece(NamedTuple):
    """Some replicates of one job."""

    key: Key
    job: Job
    replicates: range

    def blocks(self, workers: int) -> list["Piece"]:
        """The same replicates, cut so that the loop can carry each part at once."""
        key, job, whole = self
        size = block_size(job, len(whole), workers)
        return [Piece(key, job, whole[i : i + size]) for i in range(0, len(whole), size)]


Finished = Generator[tuple[Piece, Outcome], None, None]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share(
    pool: Executor, threads: int, function: Callable[[Any], Any], items: Sequence[Any]
) -> Iterator[Any]:
    """``map`` on several threads. The caller is one of them, so nobody sleeps between items."""
    turns, done, ready = enumerate(items), {}, 0

    def assist() -> None:
        try:
            for i, item in turns:
                done[i] = function(item)
        finally:
            list(turns)  # after an error, leave nothing for the others to start

    helpers = [pool.submit(assist) for _ in range(min(threads, len(items)) - 1)]
    try:
        for i, item in turns:
            done[i] = function(item)
            while ready in done:
                yield done.pop(ready)
                ready += 1
    finally:
        list(turns)
    for helper in helpers:
        helper.result()
    yield from map(done.pop, range(ready, len(items)))


def play_all(pieces: Sequence[Piece], threads: int, tick: Tick) -> Finished:
    """Yield each block with its outcome, as it finishes.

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
    waiting = [piece for i, piece in enumerate(pieces) if i not in shared_out][::-1]
    flying: dict[Future[Outcome], Piece] = {}
    landed: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        while waiting or flying:
            while waiting and len(flying) < 8 * threads:
                piece = waiting.pop()
                future = pool.submit(play, piece.job, piece.replicates, map, tick)
                flying[future] = piece
                future.add_done_callback(landed.put)
            future = landed.get()
            yield flying.pop(future), future.result()
        spread = functools.partial(share, pool, threads)
        for piece in (pieces[i] for i in shared_out):
            yield piece, play(piece.job, piece.replicates, spread, tick)
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
