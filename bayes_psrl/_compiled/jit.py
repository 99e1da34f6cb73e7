"""The decorators of compiled code: ``kernel`` for entry points and ``helper`` for the rest."""

import contextlib
import functools
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types

from . import lanes
from .tape import recordable

index: Any = np.uint32  # an unsigned index spares a hot loop the test for negative ones

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LANES_STAMP = zlib.crc32(
    b"".join(file.read_bytes() for file in sorted(Path(lanes.__file__).parent.glob("*.py")))
)


@functools.cache
def _stamp(module_name: str) -> int:
    """A checksum of a module, of ``lanes`` and of the modules whose compiled code it imports."""
    module = sys.modules[module_name]
    compiled = (value for value in vars(module).values() if hasattr(value, "get_call_template"))
    origins = {value.__module__ for value in compiled}
    stamp = zlib.crc32(Path(str(module.__file__)).read_bytes(), _LANES_STAMP)
    for origin in sorted(origins - {module_name}):
        stamp = zlib.crc32(_stamp(origin).to_bytes(4), stamp)
    return stamp


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use a function that Python calls. It frees the GIL and allocates nothing."""
    return recordable(untaped(function))


def untaped(function: Callable[..., Any]) -> Any:
    """A kernel that no ``Tape`` records, which makes its calls a little quicker.

    numba's cache notices edits to a kernel's own file only, so the name that the cache files
    carry includes a checksum of its helpers' files.
    """
    function.__qualname__ += f"_{_stamp(function.__module__):08x}"
    compiled: Any = numba.njit(_nrt=False, **_OPTIONS)(function)  # type: ignore[call-overload]
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any], inline: bool = True) -> Any:
    """Compile a function that only kernels call, into the body of each.

    numba would compile it again for each constant that it is passed. LLVM folds those anyway.
    """
    options = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True, "forceinline": inline}
    compiled: Any = numba.njit(**options)(function)  # type: ignore[call-overload]
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template([*map(types.unliteral, args)], kws)
    return compiled


def outlined(function: Callable[..., Any]) -> Any:
    """A helper that is long or seldom runs, so its callers need not hold a copy."""
    return helper(function, inline=False)
