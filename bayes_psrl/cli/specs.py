"""Worlds, learners and priors from text: ``name``, ``name:1,key=value`` or ``file.py:name``."""

import ast
import functools
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from .. import envs, learners
from ..executor.usercode import is_users

USERS_FILES: set[str] = set()  # all that were loaded, so that an error in one can name its line


def gymnasium(name: str, **keywords: Any) -> Any:
    """The MDP of a registered Gymnasium environment."""
    import gymnasium

    return envs.from_gymnasium(gymnasium.make(name, **keywords))


WORLDS: dict[str, Callable[..., Any]] = {
    "random": envs.RandomMDP,
    "river_swim": envs.river_swim,
    "chain": envs.chain,
    "deep_sea": envs.deep_sea,
    "six_arms": envs.six_arms,
    "bipolar_chain": envs.bipolar_chain,
    "parallel_chains": envs.parallel_chains,
    "gymnasium": gymnasium,
}
LEARNERS: dict[str, Callable[..., Any]] = {
    "psrl": learners.PSRL,
    "optimistic_psrl": learners.OptimisticPSRL,
    "seed_sampling": learners.SeedSampling,
    "ucb": learners.UCB,
    "ucbvi": learners.UCBVI,
    "ucrl2": learners.UCRL2,
    "rlsvi": learners.RLSVI,
    "greedy": learners.Greedy,
    "random": learners.Random,
}


def world(spec: str) -> Any:
    """A file may name a world, a function that returns one, or a function of a generator."""
    if ".py" not in spec:
        return _built_in("world", spec, WORLDS)()
    found = from_file(spec)
    if not callable(found):
        return found
    parameters = inspect.signature(found).parameters.values()
    return envs.Sampled(found) if any(p.default is p.empty for p in parameters) else found()


def team(specs: Sequence[str], prior_spec: str | None) -> dict[str, Any]:
    """Learners by name, which is the spec itself unless it starts with ``name=``."""
    prior = None if prior_spec is None else _instance(from_file(prior_spec))
    named, prior_used = {}, False
    for typed in specs:
        label = re.match(r"([^:=]+)=(.+)", typed)
        name, spec = label.groups() if label else (typed, typed)
        if name in named:
            raise ValueError(f"the learner {name} is given twice")
        if ".py" in spec:
            named[name] = _instance(from_file(spec))
            continue
        make = _built_in("learner", spec, LEARNERS)
        takes_prior = prior is not None and "prior" in inspect.signature(make.func).parameters
        named[name] = make(prior=prior) if takes_prior else make()
        prior_used |= takes_prior
    if prior is not None and not prior_used:
        raise ValueError("--prior is for psrl, seed_sampling or greedy, and none is a --learner")
    return named


def _instance(found: Any) -> Any:
    return found() if isinstance(found, type) else found


def _built_in(kind: str, spec: str, known: Mapping[str, Any]) -> functools.partial[Any]:
    name, _, arguments = spec.partition(":")
    spellings = {_plain(text): f for key, f in known.items() for text in (key, f.__name__)}
    if _plain(name) not in spellings:
        raise ValueError(f"unknown {kind} {name!r}: choose {', '.join(known)} or file.py:name")
    items = re.split(r",(?![^(\[]*[)\]])", arguments) if arguments else []  # not inside brackets
    pairs = [item.rpartition("=") for item in items]
    args = [_value(text) for key, _, text in pairs if not key]
    keywords = {key.strip(): _value(text) for key, _, text in pairs if key}
    signature = inspect.signature(make := spellings[_plain(name)])
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "nothing"
        raise TypeError(f"the {kind} {spec}: {error}; after a colon it takes {takes}") from None
    return functools.partial(make, *args, **keywords)


def _plain(name: str) -> str:
    return re.sub("[-_ ]", "", name.lower())


def _value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    text = text.strip()
    try:
        return ast.literal_eval(text.title() if text in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text


def from_file(spec: str) -> Any:
    """The object that ``file.py:name`` names."""
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py") or not name:
        raise ValueError(f"expected file.py:name, such as my_prior.py:prior, not {spec!r}")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise ValueError(f"there is no file {file}")
    module = _module(path)
    if not hasattr(module, name):
        defined = ", ".join(
            k for k, x in vars(module).items() if k[0] != "_" and not inspect.ismodule(x)
        )
        raise ValueError(f"{file} does not define {name}; it defines {defined or 'nothing'}")
    return getattr(module, name)


@functools.cache
def _module(path: Path) -> ModuleType:
    """Run a file once. It and the modules that it imports from beside it travel to workers."""
    USERS_FILES.add(str(path))
    name = f"bayes_psrl_file_{len(USERS_FILES)}"
    spec: Any = importlib.util.spec_from_file_location(name, path)
    loaded = set(sys.modules)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    for new in [sys.modules[key] for key in sys.modules.keys() - loaded]:
        file = getattr(new, "__file__", None) or ""
        if Path(file).is_relative_to(path.parent) and is_users(new):
            USERS_FILES.add(file)
            cloudpickle.register_pickle_by_value(new)
    return module
