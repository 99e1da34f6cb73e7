"""Calling kernels again without the Python that prepared their arguments.

In a small world, that Python takes several times as long as the kernels do.
"""

import contextvars
import functools
from collections.abc import Callable, Hashable
from typing import Any

Call = tuple[Callable[..., Any], tuple[Any, ...], Any]  # a kernel, its arguments and its result

_RECORDING: contextvars.ContextVar[list[Call] | None] = contextvars.ContextVar("tape", default=None)


def recordable(compiled: Any) -> Any:
    """``compiled``, with its calls noted on any tape that this thread is recording."""

    @functools.wraps(compiled, updated=())
    def call(*arguments: Any) -> Any:
        result = compiled(*arguments)
        if (calls := _RECORDING.get()) is not None:
            calls.append((compiled, arguments, result))
        return result

    return call


class Tape:
    """Does the same work many times: once in full, and then by its kernel calls alone.

    That is sound for work in which only kernels touch the numbers that change, and Python's path
    depends only on ``key`` and on the scalars that they return. If one returns something new, the
    work starts again in full, so all but its last kernel must bear being run twice. The tape is
    then given up, or it might waste half of every later turn too.
    """

    def __init__(self, usable: bool) -> None:
        self.usable = usable
        self.key: Hashable = None
        self.calls: list[Call] = []

    def run(self, work: Callable[[], None], key: Hashable) -> None:
        """With a ``key`` of None, the work is neither replayed nor recorded."""
        if key is None or not self.usable:
            work()
        elif key != self.key:
            self.key, self.calls = key, []
            token = _RECORDING.set(self.calls)
            try:
                work()
            finally:
                _RECORDING.reset(token)
        else:
            for kernel, arguments, result in self.calls:
                if kernel(*arguments) != result:
                    self.usable = False
                    work()
                    return
