"""From a table of logged transitions to arrays of indices, with errors that name the cell.

A column is factorised first, so Python looks only at its distinct values.
"""

import re
import unicodedata
from collections.abc import Hashable
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from . import _checks as checks
from ._labels import TERMINAL, Labels, in_order, key, listed, positions, tidy
from ._types import Bools, Floats, Ints

_FLAGS = {1: 1, "true": 1, "t": 1, "yes": 1, "y": 1, 0: 0, "false": 0, "f": 0, "no": 0, "n": 0}
_LIKE_TERMINATED = {"done", "isdone", "terminal", "isterminal", "isterminated", "termination"}
_PLACEHOLDERS = {"-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_MOST_CELLS = 2**29  # of counts[S, A, S]: 4 GB


class Parsed(NamedTuple):
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    states: Labels
    actions: Labels


def parse(df: Any, states: Any, actions: Any, headers: dict[str, Any]) -> Parsed:
    """``headers`` names the column of each argument of ``Experience.from_dataframe``."""
    if not isinstance(df, pd.DataFrame):
        raise TypeError(
            f"the logs must be a pandas DataFrame, not {type(df).__name__}: read a file with "
            "pandas.read_csv or its like"
        )
    columns = _find_columns(df, headers)
    filled = ~_blank_rows(df, columns["reward"])
    if not filled.all():
        columns = {role: column[filled] for role, column in columns.items()}
    ends = "terminated" in columns
    going_on = ~_flags(columns["terminated"]) if ends else slice(None)
    reward = _rewards(columns["reward"])

    if states is not None:
        states = listed("states", states)
        if states[-1:] == (TERMINAL,):  # the labels of earlier logs
            states, ends = states[:-1], True
    if actions is not None:
        actions = listed("actions", actions)
    pair = [columns["state"], columns["next_state"][going_on]]
    states, (state, arrivals) = _encode("states", states, pair)
    actions, (action,) = _encode("actions", actions, [columns["action"]])
    if len(states) ** 2 * len(actions) > _MOST_CELLS:
        raise ValueError(
            f"the logs have {len(states):,} states and {len(actions):,} actions, too many for a "
            "table of counts: group them first, as pandas.cut does"
        )
    next_state = np.full(len(state), len(states))
    next_state[going_on] = arrivals
    return Parsed(state, action, reward, next_state, states + (TERMINAL,) * ends, actions)


def _plain(header: Any) -> Any:
    return re.sub(r"[\s_\ufeff-]", "", header).casefold() if isinstance(header, str) else header


def _find_columns(df: pd.DataFrame, headers: dict[str, Any]) -> dict[str, pd.Series]:
    plain, found = [_plain(header) for header in df.columns], {}
    for role, header in headers.items():
        if role == "terminated" and header is None:
            continue
        wanted = _plain(header)
        repeat = re.compile(re.escape(str(wanted)) + r"\.[0-9]+")  # as pandas renames a duplicate
        matches = [i for i, name in enumerate(plain) if name == wanted]
        if matches:
            matches += [i for i, name in enumerate(plain) if repeat.fullmatch(str(name))]
        if len(matches) > 1:
            names = list(df.columns[matches])
            raise ValueError(f"the columns {names} could each be the {role}: keep only one")
        if matches:
            found[role] = df.iloc[:, matches[0]]
        elif header != "terminated":
            raise ValueError(
                f"the logs have no column {header!r}, only {list(df.columns)!r:.300}: name the "
                f"right one with {role}=, or check the separator and header row they were read with"
            )
        elif alike := [x for x in df.columns if _plain(x) in _LIKE_TERMINATED]:
            raise ValueError(
                f"does column {alike[0]!r} mark termination? If so, pass terminated={alike[0]!r}; "
                "if it marks a time limit or anything else, pass terminated=None"
            )
    return found


def _empty(column: pd.Series) -> Bools:
    if column.dtype.kind != "O":
        return column.isna().to_numpy()
    return (column.isna() | (column.astype(str).str.strip() == "")).to_numpy()


def _blank_rows(df: pd.DataFrame, probe: pd.Series) -> Bools:
    blank = _empty(probe).copy()
    suspects = df[blank]
    blank[blank] = np.all([_empty(column) for _, column in suspects.items()], axis=0)
    return blank


def _refuse(column: pd.Series, bad: Bools, problem: str, hint: str = "") -> NoReturn:
    """Raise for the first bad cell; ``hint`` is for one that is empty."""
    at, more = int(np.argmax(bad)), int(bad.sum()) - 1
    cell = column.iloc[at : at + 1]
    what = f"the value is missing{hint}"
    if not _empty(cell)[0]:
        what = f"{tidy(cell.iloc[0])!r:.60} {problem}"
    others = f" ({more:,} more in this column)" * (more > 0)
    raise ValueError(f"row {tidy(column.index[at])!r}, column {column.name!r}: {what}{others}")


def _distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Codes into the distinct values. The last of those, None, stands for an empty cell."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        mutable = np.array([not isinstance(value, Hashable) for value in column])
        _refuse(column, mutable, "cannot be a label: use a number, a string or a tuple")
    if len(values) > 2 * checks.MAX_STATES:
        raise ValueError(
            f"column {column.name!r} has {len(values):,} distinct values, too many for a tabular "
            "model: group them first, as pandas.cut does"
        )
    return codes, [None if tidy(value) == "" else tidy(value) for value in values] + [None]


def _translate(column: pd.Series, codes: Ints, meanings: list[int], *message: str) -> Ints:
    """Each cell's meaning; a negative one is an error."""
    translated = np.array(meanings)[codes]
    if len(translated) and translated.min() < 0:
        _refuse(column, translated < 0, *message)
    return translated


def _flags(column: pd.Series) -> Bools:
    codes, values = _distinct(column)
    meanings = [_FLAGS.get(_folded(x), -1) for x in values]
    problem, hint = "is none of True, False, yes, no, 1 and 0", "; if that means no, use fillna"
    return _translate(column, codes, meanings, problem, hint).astype(bool)


def _rewards(column: pd.Series) -> Floats:
    rewards = np.full(len(column), np.nan)  # dates and complex numbers are no rewards
    if column.dtype.kind in "biufO":
        values = column.astype(object) if column.dtype.kind == "O" else column
        rewards = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = ~(np.abs(rewards) <= checks.LARGEST_REWARD)
    if bad.any():
        problem = f"is not a number within ±{checks.LARGEST_REWARD:g}"
        if "," in str(column.iloc[np.argmax(bad)]):
            problem += "; pandas.read_csv has the options decimal= and thousands="
        _refuse(column, bad, problem)
    return rewards


def _encode(name: str, labels: Labels | None, columns: list[Any]) -> tuple[Labels, list[Ints]]:
    """The labels, inferred unless they are given, and each column as indices into them."""
    distinct = [_distinct(column) for column in columns]
    problem = f"is not among the {name} given"
    if labels is None:
        labels = _infer(columns[0], [value for _, values in distinct for value in values])
        problem = (
            f"looks like a missing value, or a misspelling of one of {labels!r:.120}: correct "
            f"it, or list all labels in {name}="
        )
    index = positions(labels)
    hint = '; if a label is "None" or "NA", read the file with keep_default_na=False'
    encoded = [
        _translate(column, codes, [index.get(key(x), -1) for x in values], problem, hint)
        for column, (codes, values) in zip(columns, distinct, strict=True)
    ]
    if not labels:
        raise ValueError(f"the logs hold no {name}: add rows, or list them in {name}=")
    return labels, encoded


def _infer(column: pd.Series, values: list[Any]) -> Labels:
    """The values and any categories that the column declares, less those that look like slips."""
    rank: dict[Any, int] = {}
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.cat.categories
        values = values + [tidy(category) for category in categories]
        if column.cat.ordered or not categories.is_monotonic_increasing:  # an order was chosen
            rank = positions(categories)
    spellings: dict[Any, Any] = {}
    for label in sorted(values, key=lambda x: len(x) if isinstance(x, str) else 0):
        if label is not None and label != "":
            spellings.setdefault(_folded(label), label)
    if {type(x) for x in spellings.keys() - _PLACEHOLDERS} in ({int}, {float}, {int, float}):
        spellings = {x: label for x, label in spellings.items() if x not in _PLACEHOLDERS}
    return tuple(sorted(in_order(spellings.values()), key=lambda x: rank.get(key(x), np.inf)))


def _folded(value: Any) -> Any:
    """A ``key`` that also ignores case, the width of letters, and a final full stop or NUL."""
    if isinstance(value, str):
        value = unicodedata.normalize("NFKC", value).casefold().rstrip(".\0") or value
    return key(value)
