"""Worlds, learners and priors as plain JSON values."""

import dataclasses
import functools
import hashlib
import inspect
import logging
import math
import weakref
from collections.abc import Callable, Mapping
from types import ModuleType, NoneType
from typing import Any

import numpy as np

from ..envs.distributions import Distribution, RandomMDP, Single
from ..learners.custom import Custom
from ..mdp import MDP, Layout
from ..models import Dirichlet, Independent, Normal
from ..models.conjugate import Conjugate

_DEEPEST = 12
_PLAIN, _NUMPY = (NoneType, bool, int, str), (np.generic, np.ndarray)
_CODE, _SEQUENCES = (type, ModuleType), (list, tuple)
# Descriptions of objects that cannot change, by the way in which code is named.
_KNOWN: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()


def _name(code: Any) -> str:
    return getattr(code, "__qualname__", type(code).__qualname__)


def is_ours(code: Any) -> bool:
    """Whether this package defines a class or function."""
    return str(getattr(code, "__module__", "")).partition(".")[0] == __name__.partition(".")[0]


def describe(value: Any, code: Callable[[Any], Any] = _name, within: tuple[int, ...] = ()) -> Any:
    """``value`` with every object as a dict, arrays as digests, and code as ``code`` names it."""
    if isinstance(value, _NUMPY):
        if value.ndim:
            return _array(value)
        value = value.item()
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if isinstance(value, _CODE) or (callable(value) and inspect.isroutine(value)):
        return code(value)
    if id(value) in within or len(within) > _DEEPEST:
        return code(type(value))
    within = (*within, id(value))
    if isinstance(value, _SEQUENCES):
        return [describe(item, code, within) for item in value]
    if type(value) is Custom:
        return describe(value.learner, code, within)
    if isinstance(value, Mapping):
        return {str(key): describe(item, code, within) for key, item in value.items()}
    if not _is_immutable(value):
        return _object(value, code, within)
    known = _KNOWN.setdefault(value, {})
    return known.get(code) or known.setdefault(code, _object(value, code, ()))


def _object(value: Any, code: Callable[[Any], Any], within: tuple[int, ...]) -> dict[str, Any]:
    parts = {name: describe(item, code, within) for name, item in fields(value).items()}
    return {"type": code(type(value))} | parts


def _is_immutable(value: Any) -> bool:
    kind = type(value)
    if kind is Independent:
        return all(map(_is_immutable, value.parts))
    if kind is MDP:
        return not callable(value.noise)
    return kind is Layout or (Conjugate in kind.__bases__ and is_ours(kind))


def _array(array: Any) -> Any:
    if array.dtype.kind not in "biuf":
        return repr(array.tolist())
    if array.size and not np.count_nonzero(array != array.flat[0]):
        return describe(array.flat[0])
    digest = hashlib.sha256(np.ascontiguousarray(array, np.float64).data).hexdigest()[:32]
    return {"shape": list(array.shape), "sha256": digest}


def fields(value: Any) -> dict[str, Any]:
    """What an object holds, apart from what the package derives from that."""
    if isinstance(value, functools.partial):
        return {"function": value.func, "args": value.args, "keywords": value.keywords}
    if isinstance(value, Conjugate):
        return value.parameters
    if isinstance(value, Layout):
        return {name: getattr(value, name) for name in ("initial", "allowed", "terminal")}
    if dataclasses.is_dataclass(value):
        kind: Any = type(value)
        return {name: getattr(value, name, None) for name in _field_names(kind)}
    if isinstance(value, logging.Logger):  # each leads to all the others
        return {}
    ours = is_ours(type(value))
    return {k: v for k, v in getattr(value, "__dict__", {}).items() if not (ours and k[0] == "_")}


@functools.lru_cache(maxsize=32)
def _field_names(kind: Any) -> list[str]:
    sizes = ["n_states", "n_actions"] if issubclass(kind, Distribution) else []
    return sizes + [field.name for field in dataclasses.fields(kind)]


def model_of(learner: Any) -> Any:
    """A built-in learner's prior, or its model of rewards alone; None if it has neither."""
    return getattr(learner, "prior", getattr(learner, "rewards", None))


def prior_matches(env: Distribution, learner: Any) -> bool:
    """Whether the worlds are drawn from the learner's own prior, reward noise included."""
    prior = getattr(learner, "prior", None)
    if prior is None or isinstance(env, Single):
        return False
    if isinstance(env, RandomMDP):
        return env.reward_sd > 0 and _parts(prior) == _parts_of_random_mdp(env.reward_sd)
    source = getattr(env, "prior", None)
    if source is None or not env._keeps_noise():  # type: ignore[attr-defined]
        return False
    return source is prior or _parts(source) == _parts(prior)


@functools.lru_cache(maxsize=8)
def _parts_of_random_mdp(reward_sd: float) -> list[Any]:
    return _parts(Independent(Dirichlet(1.0), Normal(0, 1, reward_sd)))


def _parts(prior: Any) -> list[str]:
    parts = prior.parts if type(prior) is Independent else (prior,)
    return sorted(repr(describe(part, code=id)) for part in parts)
