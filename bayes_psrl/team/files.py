"""A team as a netCDF file: its history, and what cannot be worked out again from that."""

import array
import json
from typing import Any

import numpy as np
import xarray as xr

from .. import netcdf
from .._version import __version__
from ..executor.fingerprint import of_learner_given
from ..learners.custom import Custom
from ..learners.protocol import BuiltIn, Task
from ..mdp import Layout
from .agents import COLUMNS
from .crew import Crew
from .mind import widened

FORMAT = 1
_VERSION = "bayes_psrl_team_format"
_STEP = "state", "action", "next_state"
_PROBE_STEPS = 40


def write(crew: Crew, path: Any) -> None:
    history, world, n = crew.history, crew.world, crew.history.length
    config = {"n_agents": world.n_agents, "horizon": world.horizon, "seed": crew.seed}
    config |= {name: getattr(crew, name) for name in ("terminates", "may_terminate", "sync")}
    shown = crew.learner.learner if isinstance(crew.learner, Custom) else crew.learner
    variables = {
        **{name: ("observation", history.steps[:n, i]) for i, name in enumerate(_STEP)},
        "reward": ("observation", history.rewards[:n]),
        "first": ("observation", history.first[:n]),
        "calls": (("call", "call_field"), np.array(history.calls).reshape(-1, 3)),
        **{f"agent_{name}": ("agent", crew.table[:, i]) for i, name in enumerate(COLUMNS)},
        "policy": (("agent", "stage", "word", "s"), crew.policies.masks[..., : world.n_states]),
        "policy_depth": ("agent", crew.policies.depth),
        "allowed": (("s", "a"), world.allowed),
        "clock": ("clock_field", crew.schedule.clock[0]),
        "quota": ("pair", crew.schedule.quota.ravel()),
    }
    attrs = {
        _VERSION: str(FORMAT),
        "version": __version__,
        "config": json.dumps(config),
        "learner": type(shown).__name__,
        "fingerprint": json.dumps(_fingerprint(crew)),
    }
    netcdf.save(xr.Dataset(variables, attrs=attrs), path)


def read(path: Any, learner: BuiltIn) -> Crew:
    saved = netcdf.load(path)
    if _VERSION not in saved.attrs:
        raise ValueError(f"{path} holds no saved Team")
    if saved.attrs[_VERSION] != str(FORMAT):
        raise ValueError(
            f"{path} holds a Team of format version {saved.attrs[_VERSION]}, but this release "
            f"reads version {FORMAT}: upgrade bayes-psrl"
        )
    config, data = json.loads(saved.attrs["config"]), {k: x.values for k, x in saved.items()}
    layout = Layout(saved.sizes["s"], saved.sizes["a"], allowed=data["allowed"])
    world = Task(layout, config["n_agents"], config["horizon"], None)
    other = f"{path} was saved with another learner, a {saved.attrs['learner']}"
    try:
        crew = Crew(learner, world, config["seed"], config["terminates"])
    except ValueError as error:
        raise ValueError(f"{other}; this one does not fit the team: {error}") from error

    history = crew.history
    history.steps = np.stack([data[name] for name in _STEP], axis=1)
    history.rewards, history.first = data["reward"], data["first"]
    history.length, history.calls = len(history.steps), array.array("Q", data["calls"].tobytes())
    _check_indices(path, crew, data)
    stored = json.loads(saved.attrs["fingerprint"])
    for place, value in _fingerprint(crew).items():
        if stored.get(place, value) != value:
            raise ValueError(f"{other} ({place}: {stored[place]} there, {value} here)")

    crew.table[:] = np.stack([data[f"agent_{name}"] for name in COLUMNS], axis=1)
    crew.policies.masks[..., : world.n_states] = data["policy"]
    crew.policies.depth[:] = data["policy_depth"]
    crew.schedule.clock[0], crew.schedule.quota.flat[:] = data["clock"], data["quota"]
    crew.may_terminate, crew.sync = config["may_terminate"], config["sync"]
    crew.episodes, crew.mind = int(data["agent_episodes"].sum()), None
    return crew


def _check_indices(path: Any, crew: Crew, data: dict[Any, Any]) -> None:
    """Kernels trust their indices, and a netCDF file has no checksum."""
    S, A = crew.world.layout.shape
    limits = {"state": (0, S), "action": (0, A), "next_state": (0, S + crew.terminates)}
    limits |= {"agent_state": (0, S), "agent_action": (-1, A)}
    limits |= {"agent_step": (-1, crew.horizon) if crew.horizon else (0, np.iinfo(np.int64).max)}
    limits |= {"policy_depth": (0, crew.policies.masks.shape[1] + 1)}
    for name, (low, high) in limits.items():
        if ((data[name] < low) | (data[name] >= high)).any():
            raise ValueError(f"{path} is damaged: {name} is out of range")


def _fingerprint(crew: Crew) -> dict[str, str]:
    """The learner's firm traits, and what it does with the team's first steps."""
    task, steps = widened(crew.world, crew.terminates), min(_PROBE_STEPS, crew.history.length)
    if (key := (crew.terminates, steps)) not in crew.fingerprints:
        probe = crew.history.experience(*task.layout.shape, steps)
        crew.fingerprints = {key: of_learner_given(crew.learner, task, lambda: probe).firm}
    return crew.fingerprints[key]
