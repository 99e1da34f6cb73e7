"""Cutting work into tasks that are worth a file or a trip to a worker, and no great loss.

A replicate may take microseconds or hours, so tasks start small and grow with the measured speed.
"""

import collections
import dataclasses
import time
from collections.abc import Iterable

from ..envs import Sampled
from ..learners.custom import Custom
from ..models.beliefs import is_all_closed_form
from .describe import model_of
from .job import Job
from .limits import block_size, outcome_bytes
from .threads import Key, Piece

_SHORTEST, _LONGEST = 0.5, 60.0  # the seconds that a task aims at
_SHARE = 0.02  # between those, this share of the time that the run has taken so far
_TASK_BYTES = 2**24


@dataclasses.dataclass
class _Pile:
    """What is left of one job, and what is known of its speed."""

    job: Job
    left: collections.deque[range]
    least: int
    dealt: int = 0
    done: int = 0
    pace: float = float("inf")  # the fewest seconds a replicate; a first task also loads kernels


class Dealer:
    """Hands out ``pieces`` in parts. It is true while any is left."""

    def __init__(self, pieces: Iterable[Piece], workers: int) -> None:
        self.started = time.monotonic()
        self.piles: dict[Key, _Pile] = {}
        for key, job, replicates in pieces:
            pile = self.piles.setdefault(key, _Pile(job, collections.deque(), 1))
            pile.left.append(replicates)
            if _is_batched(job):
                pile.least = max(pile.least, block_size(job, len(replicates), workers))

    def __bool__(self) -> bool:
        return bool(self.piles)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def deal(self) -> Piece:
        """The next task, from the first job that is not waiting to learn its speed."""
        ready = (key for key, pile in self.piles.items() if pile.done or not pile.dealt)
        key = next(ready, None) or min(self.piles, key=lambda key: self.piles[key].dealt)
        pile = self.piles[key]
        seconds = min(max(_SHORTEST, _SHARE * self.elapsed), _LONGEST)
        most = min(int(seconds / pile.pace), 2 * pile.done, _TASK_BYTES // outcome_bytes(pile.job))
        size = pile.least * max(1, most // pile.least)
        replicates = pile.left.popleft()
        if replicates[size:]:
            pile.left.appendleft(replicates[size:])
        if not pile.left:
            del self.piles[key]
        pile.dealt += 1
        return Piece(key, pile.job, replicates[:size])

    def finished(self, piece: Piece, seconds: float) -> None:
        if pile := self.piles.get(piece.key):
            pile.done += len(piece.replicates)
            pile.pace = min(pile.pace, max(seconds, 1e-6) / len(piece.replicates))


def _is_batched(job: Job) -> bool:
    """Whether a block costs little more than one replicate, as it does without users' code."""
    priors = model_of(job.learner), getattr(job.env, "prior", None)
    closed = all(prior is None or is_all_closed_form(prior) for prior in priors)
    return closed and not isinstance(job.learner, Custom) and not isinstance(job.env, Sampled)
