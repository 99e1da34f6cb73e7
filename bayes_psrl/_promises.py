"""Spot checks on a user's own code, for the slips that would otherwise pass as results."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ._types import Floats
from .experience import Experience

Look = Callable[[np.random.Generator], Sequence[Floats]]


@contextlib.contextmanager
def unaffected(look: Look, source: str, mutation: str) -> Iterator[None]:
    """Raise unless what ``look`` sees under one seed is the same before and after the block.

    ``look`` calls ``source``, at most four times. ``mutation`` is the message if the block
    changed what it returns.
    """
    before = _seen(look)
    yield
    if not _alike(before, _seen(look)):
        repeatable(look, source)
        raise ValueError(mutation)


def repeatable(look: Look, source: str) -> None:
    """Raise unless ``look``, which calls ``source``, sees the same twice under one seed."""
    if not _alike(_seen(look), _seen(look)):
        raise ValueError(
            f"{source} gave different results for one seed: take all randomness from its rng, "
            "and keep nothing that changes between calls"
        )


def explain_missing_rows(error: Exception, owner: object, experience: Experience) -> None:
    """Add a hint to an error that may come from reading rows that were not kept."""
    if "NoneType" in str(error) and experience.rows is None and not hasattr(error, "__notes__"):
        error.add_note(
            f"experience.rows is None unless {type(owner).__name__} sets needs_rows = True"
        )


def _seen(look: Look) -> Floats:
    return np.concatenate([[], *map(np.ravel, look(np.random.default_rng(0)))])


def _alike(first: Floats, second: Floats) -> bool:
    return first.shape == second.shape and (
        np.array_equal(first, second) or np.allclose(first, second, atol=0, equal_nan=True)
    )
