"""Playing work as tasks of a ``concurrent.futures`` executor, in this process or in others."""

import functools
import os
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
import numpy as np

from .. import _version
from .dealer import Dealer
from .job import Job
from .limits import fit
from .loop import Outcome
from .threads import Finished, Piece, Tick, play_all

_MOST_TASKS = 512  # in flight, where the executor does not tell its size
_MOST_BYTES = 2**29  # of the jobs that those tasks carry
_TASKS_A_SECOND = 4  # the pace at which they are added while none comes back
_GRACE = 0.25  # the seconds that tasks still have to finish once the run is stopping


def play_here(pieces: Sequence[Piece], threads: int, tick: Tick) -> Finished:
    """As ``play_all``, but in tasks that are each worth a file."""
    few = all(len(piece.replicates) < threads for piece in pieces)
    by_squads = few and any(len(piece.job.squads) > 1 for piece in pieces)
    pool = ThreadPoolExecutor(1 if by_squads else threads)
    try:
        yield from play_on(pool, pieces, threads if by_squads else 1, tick)
    except BaseException:
        pool.shutdown(wait=False)
        raise
    pool.shutdown()


def play_on(executor: Executor, pieces: Sequence[Piece], threads: int, tick: Tick) -> Finished:
    """Yield parts of ``pieces`` with their outcomes, as tasks of ``threads`` threads finish them.

    If a task fails, those that have already finished are yielded before its error is raised.
    """
    workers = getattr(executor, "_max_workers", None)  # the standard pools have it
    dealer, most = Dealer(pieces, workers or 16), 2 * workers if workers else _MOST_TASKS
    here = isinstance(executor, ThreadPoolExecutor)
    parcels = {} if here else {piece.key: piece.job for piece in pieces}
    packed = {key: _pack(key[0], job) for key, job in parcels.items()}
    most = min(most, max(2, _MOST_BYTES // max(map(len, packed.values()), default=1)))
    ticket = os.urandom(8)  # Dask takes equal calls for one, even if the first was cancelled

    def submit(piece: Piece) -> Future[Any]:
        if here:
            return executor.submit(_play, piece, threads, tick)
        order = _version.__version__, packed[piece.key], piece.replicates, threads, ticket
        return executor.submit(play_replicates, *order)

    flying: dict[Future[Any], Piece] = {}
    landed: SimpleQueue[Future[Any]] = SimpleQueue()
    returned = 0
    try:
        while dealer or flying:
            allowed = min(most, (workers or 2) + returned + _TASKS_A_SECOND * dealer.elapsed)
            while dealer and len(flying) + 1 <= allowed:
                piece = dealer.deal()
                flying[future := submit(piece)] = piece
                future.add_done_callback(landed.put)
            try:
                future = landed.get(timeout=1 / _TASKS_A_SECOND)
            except Empty:
                continue
            piece, returned = flying.pop(future), returned + 1
            outcome, seconds = future.result()
            dealer.finished(piece, seconds)
            if not here:
                tick(len(piece.replicates) * piece.job.n_agents * piece.job.setting.steps)
            yield piece, outcome
    except (Exception, KeyboardInterrupt):
        wait(flying, timeout=_GRACE)
        for future, piece in flying.items():
            if future.done() and not future.cancelled() and future.exception() is None:
                yield piece, future.result()[0]
        raise
    finally:
        for future in flying:
            future.cancel()


def _pack(name: str, job: Job) -> bytes:
    """The job as bytes. Code from ``__main__`` or a notebook goes along, whatever the executor."""
    try:
        return zlib.compress(cloudpickle.dumps(job), 1)
    except Exception as error:
        raise TypeError(
            f"the world or the learner {name!r} cannot be sent to another process: {error}"
        ) from error


@functools.lru_cache(maxsize=2)
def _unpack(parcel: bytes) -> Job:
    return cloudpickle.loads(zlib.decompress(parcel))


def play_replicates(
    version: str, parcel: bytes, replicates: range, threads: int, ticket: bytes
) -> tuple[Outcome, float]:
    """What a worker runs; dashboards show this name."""
    if version != _version.__version__:
        raise RuntimeError(
            f"a worker has bayes_psrl {_version.__version__}, but the run was started with "
            f"{version}: install the same release everywhere"
        )
    job = _unpack(parcel)
    threads = fit([job], len(replicates), threads)
    return _play(Piece(("", job.n_agents), job, replicates), threads, int)


def _play(piece: Piece, threads: int, tick: Tick) -> tuple[Outcome, float]:
    """The outcome of all the replicates of a piece, and the seconds that it took."""
    started, size, first = time.monotonic(), len(piece.replicates), piece.replicates.start
    joined: Outcome = {}
    for block, outcome in play_all(piece.blocks(threads), threads, tick):
        for name, value in outcome.items():
            if name not in joined:  # a block may lack a diagnostic that another has
                blank = np.nan if value.dtype.kind == "f" else 0
                joined[name] = np.full((size, *value.shape[1:]), blank, value.dtype)
            joined[name][block.replicates.start - first : block.replicates.stop - first] = value
    return joined, time.monotonic() - started
