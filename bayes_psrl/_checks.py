"""Checks of users' input. Each error names the cause and the place."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._types import Bools, Floats, Ints

ROW_TOLERANCE = 1e-6  # a row of probabilities may miss 1 by this much, as single precision does
LARGEST_REWARD = 1e30  # sums of rewards must stay finite in single precision
MAX_STATES, MAX_ACTIONS = 10_000, 10_000
MAX_AGENTS, MAX_REPLICATES = 10_000_000, 100_000_000
MAX_HORIZON, MAX_STEPS = 1_000_000, 10**12


def integer(name: str, value: Any, minimum: int = 1, maximum: int | None = None) -> int:
    """A whole number within limits; 1e4 counts as one."""
    if type(value) is not int:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        if not (isinstance(value, numbers.Integral) or float(value).is_integer()):
            raise ValueError(f"{name} must be an integer, not {value!r}")
        value = int(value)  # type: ignore[call-overload]
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    if maximum is not None and value > maximum:
        raise ValueError(f"{name} is {value:,}, past the limit of {maximum:,}: reduce it")
    return value


def sizes(n_states: Any, n_actions: Any) -> tuple[int, int]:
    return integer("n_states", n_states, 1, MAX_STATES), integer(
        "n_actions", n_actions, 1, MAX_ACTIONS
    )


def number(
    name: str, value: Any, low: float = -np.inf, high: float = np.inf, ends: str = "()"
) -> float:
    """A number in an interval whose ``ends`` are open or closed, as in "[)"."""
    if type(value) is not float and (type(value) is bool or not isinstance(value, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    x = float(value)
    if not (low < x < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]")):
        raise ValueError(f"{name} must lie in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value}")
    return x


def place(index: Any) -> str:
    """An index in words: (state, action) for a pair, otherwise as it would be typed."""
    index = tuple(int(i) for i in index)
    if len(index) == 2:
        return f"(state, action) = {index}"
    if len(index) == 3:
        return f"(state, action) = {index[:2]}, entry {index[2]}"
    return f"index {', '.join(map(str, index))}"


def refuse(bad: Any, values: Any, name: str, rule: str) -> None:
    """Raise for the first entry that is ``bad``."""
    if np.any(bad):
        index = tuple(np.argwhere(np.atleast_1d(bad))[0]) if np.ndim(bad) else ()
        value = np.asarray(values)[index]
        at = f" at {place(index)}" if index else ""
        raise ValueError(f"{name} must {rule}, but is {'NaN' if value != value else value}{at}")


def floats(name: str, value: ArrayLike) -> Floats:
    """A private, C-ordered copy in double precision."""
    try:
        if value is None or np.iscomplexobj(value):
            raise TypeError(f"got {value!r:.40}")
        return np.array(value, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def finite(name: str, value: ArrayLike, sign: str = "") -> Floats:
    """Finite, read-only numbers; ``sign`` may be "positive" or "non-negative"."""
    array = floats(name, value)
    refuse(~np.isfinite(array), array, name, "be finite")
    refuse(np.abs(array) > LARGEST_REWARD, array, name, f"be within ±{LARGEST_REWARD:g}")
    if sign:
        refuse(array <= 0 if sign == "positive" else array < 0, array, name, f"be {sign}")
    return frozen(array)


def probabilities(name: str, rows: Floats, exempt: Any = False) -> Floats:
    """Check rows of probabilities, apart from the ``exempt`` ones, and rescale them in place."""
    if np.any(exempt):
        rows[exempt] = 1 / rows.shape[-1]
    if not rows.min() >= 0:
        refuse(np.isnan(rows), rows, name, "be finite")
        refuse(rows < 0, rows, name, "not be negative")
    sums = rows.sum(-1)
    refuse(~(np.abs(sums - 1) <= ROW_TOLERANCE), sums, f"the sum of a row of {name}", "be 1")
    if np.abs(sums - 1).max() > 1e-14:  # leave alone what is right to rounding
        rows /= sums[..., None]
    return rows


def broadcast(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """``array`` spread to ``shape``, which starts with (S, A)."""
    if array.ndim == 0:
        return np.ndarray(shape, array.dtype, array, strides=(0,) * len(shape))  # ten times faster
    try:
        spread = np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {array.shape}, which does not fit {shape[0]} states and "
            f"{shape[1]} actions: expected a scalar or shape {shape}"
        ) from None
    if len(shape) == 2 and array.ndim == 1 and shape[0] == shape[1] > 1 and np.ptp(array) > 0:
        raise ValueError(
            f"{name} has shape {array.shape}, which could run over states or over actions: "
            f"give it shape ({shape[0]}, 1) for states or (1, {shape[1]}) for actions"
        )
    return spread


def mask(name: str, value: ArrayLike | None, shape: tuple[int, ...], default: bool) -> Bools:
    if value is None:
        return np.full(shape, default)
    array = np.asarray(value)
    if array.shape != shape:
        raise ValueError(f"{name} must be a boolean mask of shape {shape}, not {array.shape}")
    refuse((array != 0) & (array != 1), array, name, "hold only True and False")
    return np.array(array, bool, order="C")


def indices(name: str, value: ArrayLike, size: int) -> Ints:
    """A one-dimensional array of whole numbers below ``size``."""
    array = np.atleast_1d(value)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, not of shape {array.shape}")
    if array.dtype.kind not in "iu":
        array = floats(name, array)
        refuse(array != np.floor(array), array, name, "be a whole number")
    if array.size and not 0 <= array.min() <= array.max() < size:
        refuse((array < 0) | (array >= size), array, name, f"lie between 0 and {size - 1}")
    return np.array(array, np.int64)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(write=False)
    return array
