"""Labels of states and actions. One label may be spelled 3, 3.0, "3" or " 3 "."""

import numbers
import re
import unicodedata
from collections.abc import Hashable, Iterable, Set
from typing import Any

import numpy as np

Labels = tuple[Hashable, ...]
TERMINAL = "<terminal>"  # the label of the appended terminal state

_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]*))(?:\.0+)?")  # "007" is a code, and no number
_FRACTION = re.compile(r"[+-]?(?:0|[1-9][0-9]*)\.[0-9]*[1-9]")


def tidy(label: Any) -> Any:
    """A label as outputs show it: a plain Python value, with no stray spaces and no ".0"."""
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return unicodedata.normalize("NFC", str(label).strip()) if isinstance(label, str) else label


def key(label: Any) -> Any:
    """What all spellings of a label have in common."""
    label = tidy(label)
    if not isinstance(label, str):
        return label
    if whole := _WHOLE.fullmatch(label):
        return int(whole[1])
    return float(label) if _FRACTION.fullmatch(label) else label


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Numbers by size, then any other labels by their own order, or else by their text."""
    labels = list(labels)
    numeric = sorted((x for x in labels if isinstance(key(x), numbers.Real)), key=key)
    others = [x for x in labels if not isinstance(key(x), numbers.Real)]
    try:
        return numeric + sorted(others)
    except TypeError:
        return numeric + sorted(others, key=str)


def listed(name: str, labels: Any) -> Labels:
    """A user's list of labels, checked."""
    if isinstance(labels, str | Set) or not np.iterable(labels):
        hint = f": write range({labels})" if isinstance(labels, numbers.Integral) else ""
        raise TypeError(f"{name} must list the labels in order, not {labels!r:.60}{hint}")
    found: dict[Any, Any] = {}
    for label in labels:
        if key(label) in found:
            raise ValueError(f"{name} lists {tidy(label)!r} twice")
        found[key(label)] = tidy(label)
    return tuple(found.values())


def positions(labels: Iterable[Any]) -> dict[Any, int]:
    """The index of each label, by its ``key``."""
    return {key(label): i for i, label in enumerate(labels)}


def require_same(verb: str, first: tuple[Any, Any], last: tuple[Any, Any]) -> None:
    """Refuse two pairs of (states, actions) that differ."""
    for name, one, other in zip(("states", "actions"), first, last, strict=True):
        if one != other:
            raise ValueError(
                f"cannot {verb} experience with different labels for {name}: {one!r:.200} "
                f"and {other!r:.200}; pass the same {name}= to from_dataframe"
            )
