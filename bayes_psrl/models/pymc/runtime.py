"""PyTensor functions that are quiet, seeded by their caller and safe under threads."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Arrays = dict[str, np.ndarray]
Tensor = Any  # a PyTensor variable; its class moves between versions

# PyTensor's functions keep their buffers between calls, and its settings are global. All work
# under this lock would hold the GIL anyway; nutpie, which does not, runs outside it.
LOCK = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """Hold the lock, silence the libraries, and interpret any function that names no mode.

    Fast math is off: with it, new code and code from PyTensor's cache can round differently.
    """
    with LOCK, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        import pytensor

        with pytensor.config.change_flags(mode="FAST_COMPILE", cxx="", numba__fastmath=False):
            yield


def compiled_once(method: Callable[[Any], T]) -> Callable[[Any], T]:
    """Run a method without arguments at its first call only, whichever thread makes it."""
    slot = f"_{method.__name__}"

    @wraps(method)
    def cached(self: Any) -> T:
        if slot not in vars(self):
            with compiling():
                if slot not in vars(self):
                    vars(self)[slot] = method(self)
        return vars(self)[slot]

    return cached


def new_seed(rng: np.random.Generator) -> int:
    """Draw a seed that every library accepts."""
    return int(rng.integers(2**63))


class Function:
    """Named outputs of a graph, evaluated many times and stacked. Make it while `compiling`.

    `options` go to `pytensor.function`.
    """

    def __init__(
        self, inputs: Sequence[Tensor], outputs: Mapping[str, Tensor], **options: Any
    ) -> None:
        from pymc import pytensorf

        self._names = list(outputs)
        self._rngs = pytensorf.find_rng_nodes(list(outputs.values()))
        self._reseed = pytensorf.reseed_rngs
        self._call = pytensorf.compile(
            list(inputs), list(outputs.values()), on_unused_input="ignore", **options
        )

    def map(self, calls: Iterable[Sequence[Any]], seed: int = 0) -> Arrays:
        """Evaluate at each tuple of arguments; `seed` decides every random variable."""
        with LOCK, np.errstate(all="ignore"):
            if self._rngs:
                self._reseed(self._rngs, seed)
            results = [self._call(*arguments) for arguments in calls]
        columns = zip(*results, strict=True)
        return {name: np.array(column) for name, column in zip(self._names, columns, strict=True)}
