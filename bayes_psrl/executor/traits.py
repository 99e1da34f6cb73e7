"""All that can be read off an object and its code, as short texts that any process repeats.

A *firm* trait is surely part of a configuration: code, parameters, closure values. Others may be
flags, counters, caches or addresses. Among globals and in lists and dicts, only floats and arrays
are firm; in private attributes and in libraries' objects, nothing is.
"""

import enum
import functools
import hashlib
import inspect
import numbers
import re
import sys
import types
from collections import deque
from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from . import usercode
from .describe import fields, is_ours

Place = tuple[str, ...]
Parts = Iterator[tuple[str, Any, int]]  # name, value, and what in it is firm:
_NOTHING, _FLOATS, _ALL = range(3)

_DEEPEST, _MOST_PARAMETERS = 40, 256
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


class Trait(NamedTuple):
    text: str
    firm: bool


def digest(*parts: Any) -> str:
    """A short checksum of arrays, and of anything else by its ``repr``."""
    checksum = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind in "biufc":
            checksum.update(f"{part.dtype}{part.shape}".encode())
            checksum.update(np.ascontiguousarray(part).data)
        else:
            checksum.update(ascii(part).encode())
    return checksum.hexdigest()[:20]


class Traits(dict[Place, Trait]):
    """The traits of ``value``, by where they were found. ``foreign`` tells of others' code."""

    def __init__(self, value: Any) -> None:
        self.foreign = False
        self._seen: dict[tuple[int, int], Any] = {}
        self._visit(value, (), _ALL)

    def _note(self, place: Place, text: str, firm: bool) -> None:
        self[place] = Trait(text if len(text) <= 60 else digest(text), firm)

    def _visit(self, value: Any, place: Place, level: int) -> None:
        match value:
            case np.generic() if type(value.item()) is not type(value):
                self._visit(value.item(), place, level)
            case int() if 2**40 <= value < 2**57:  # as large as an id()
                self._note(place, repr(value), False)
            case float():  # the current time is no parameter
                firm = level >= _FLOATS and (value.is_integer() or not 1e9 < value < 1e10)
                self._note(place, repr(value).removesuffix(".0"), firm)
            case None | str() | bytes() | numbers.Number() | enum.Enum() | range():
                text = ascii(value)
                self._note(place, text, level == _ALL and not _ADDRESS.search(text))
            case np.ndarray() if value.dtype.kind in "biufc" and value.ndim:
                self._note(place, digest(value), level >= _FLOATS)
            case np.ndarray():
                self._visit(tuple(value.flat) if value.ndim else value.item(), place, level)
            case _ if len(place) < _DEEPEST:
                self._open(value, place, level)

    def _open(self, value: Any, place: Place, level: int) -> None:
        self._note(place, _label(value), level == _ALL and not isinstance(value, _MUTABLE))
        if (id(value), level) in self._seen:
            return
        if not is_ours(type(value)) and not isinstance(value, tuple):
            self._seen[id(value), level] = value  # held, so that its id is not used again
        for name, part, own_level in self._parts(value):
            self._visit(part, (*place, name), min(level, own_level))
        if isinstance(value, types.FunctionType) and usercode.is_users(value):
            firm, source = level == _ALL, usercode.source(value)
            self._note((*place, "bytecode"), digest(usercode.bytecode(value)), firm and not source)
            if source:
                self._note((*place, "source"), digest(source), firm)

    def _parts(self, value: Any) -> Parts:
        match value:
            case tuple():
                yield from ((str(i), item, _ALL) for i, item in enumerate(value))
            case list() | deque() | Mapping():
                level = _FLOATS if len(value) <= _MOST_PARAMETERS else _NOTHING
                items = value.items() if isinstance(value, Mapping) else enumerate(value)
                yield from ((_text(key), item, level) for key, item in list(items))
            case Set():
                level = _ALL if isinstance(value, frozenset) else _NOTHING
                yield "members", tuple(sorted(map(_text, value))), level
            case types.MethodType():
                yield from (("method", value.__func__, _ALL), ("self", value.__self__, _ALL))
            case functools.partial():
                yield from (("function", value.func, _ALL), ("args", value.args, _ALL))
                yield from ((name, item, _ALL) for name, item in value.keywords.items())
            case functools.cached_property():
                yield "function", value.func, _ALL
            case types.FunctionType() if usercode.is_users(value):
                self.foreign = True
                yield "defaults", (value.__defaults__, *(value.__kwdefaults__ or {}).values()), _ALL
                for name, item, assigned in usercode.closure(value):
                    yield name, item, _NOTHING if assigned else _ALL
                yield from _shared(usercode.globals_read(value))
            case type() if usercode.is_users(value):
                yield "bases", value.__bases__, _ALL
                yield from _shared(usercode.members(value))
            case _ if callable(value) and inspect.getattr_static(value, "__wrapped__", None):
                yield "wrapped", value.__wrapped__, _ALL
            case type() | types.ModuleType() | types.FunctionType() | types.BuiltinFunctionType():
                self.foreign |= not is_ours(value)
            case _ if is_ours(type(value)):  # "_key" tells a PyMC prior's compiled code apart
                yield from ((k, part, _ALL) for k, part in fields(value).items() if k != "_key")
            case _:
                self.foreign = True
                yield from _attributes(value)


_MUTABLE = (list, deque, Mapping, set)


def _text(value: Any) -> str:
    return _ADDRESS.sub("", ascii(value))


def _label(value: Any) -> str:
    if isinstance(value, (tuple, *_MUTABLE)):
        return f"{len(value)} items"
    if inspect.isclass(value) or inspect.isfunction(value) or inspect.isbuiltin(value):
        return value.__qualname__
    return value.__name__ if inspect.ismodule(value) else type(value).__qualname__


def _shared(named: Iterator[tuple[str, Any]]) -> Parts:
    """Globals and the members of a class, which other code may set as it goes."""
    for name, value in named:
        yield name, value, _ALL if callable(value) else _NOTHING if name[0] == "_" else _FLOATS


def _attributes(value: Any) -> Parts:
    kind = type(value)
    yield "class", kind, _ALL
    own = usercode.is_users(kind) or kind is types.SimpleNamespace
    if not own:
        yield "repr", _text(value), _NOTHING
        if hasattr(kind, "__array__"):  # a table's repr leaves rows out
            yield "values", np.asarray(value), _FLOATS
        if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
            return  # a logger, say, leads to all the others
    slots = inspect.getmembers_static(kind, inspect.ismemberdescriptor)
    held = {name: getattr(value, name, None) for name, _ in slots if not name.startswith("__")}
    for name, part in (held | getattr(value, "__dict__", {})).items():
        yield name, part, _ALL if own and not name.startswith("_") else _NOTHING
