"""A prior that is one of several models, with exact posterior weights."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._compiled.philox import PART, children, seeds_from
from .._compiled.variates import Members
from .._types import Draws, Floats, Ints, Seeds
from ..experience import Experience
from ..mdp import MDP
from ..tally import Evidence
from .beliefs import Adaptor, Belief, believe, is_all_closed_form
from .conjugate import as_seeds
from .independent import Composite, substream
from .known import Known
from .protocol import PARTS, Model, condition, offers, require


def _normalised(log_weights: Floats) -> Floats:
    top = log_weights.max(-1, keepdims=True)
    if not np.isfinite(top).all():
        raise ValueError(
            "every component of the Mixture forbids some of the data: widen a component or add "
            "one (conditioning a component by itself names the state and action)"
        )
    return log_weights - top - np.log(np.exp(log_weights - top).sum(-1, keepdims=True))


def _dominant(joint: Floats, atoms: Any) -> Floats:
    """Rule out the components that give a density to rewards that another gives a probability.

    Continuous noise hits an exact value with probability zero, whatever its density there.
    """
    most = np.where(joint > -np.inf, atoms, 0).max(-1, keepdims=True)
    return np.where(atoms == most, joint, -np.inf)


def _pick(log_weights: Floats, seeds: Seeds, stream: int) -> Ints:
    """A component for each seed, by its quantile: the choice changes seldom as weights move."""
    uniform = (children(seeds, PART, stream, 1) >> np.uint64(11)) * 2.0**-53
    cumulative = np.exp(log_weights).cumsum(-1)
    return (uniform[:, None] * cumulative[..., -1:] >= cumulative[..., :-1]).sum(-1)


def _absent(value: Any) -> bool:
    return bool(np.all(value != value))


def _gather(chosen: Ints, draw: Callable[[int, Ints], Draws]) -> Draws:
    """Join ``draw(component, members)``; a name that a component lacks is NaN in its draws."""
    out: Draws = {}
    for i, component in enumerate(np.unique(chosen).tolist()):
        members = np.flatnonzero(chosen == component)
        draws = draw(component, members)
        if i and any((name in draws) != (name in out) for name in PARTS):
            raise ValueError("the components of a Mixture must all draw the same parts of an MDP")
        for name, value in draws.items():
            if name not in out:
                out[name] = np.full((len(chosen), *np.shape(value)[1:]), np.nan)
            if out[name].shape[1:] != np.shape(value)[1:]:
                raise ValueError(f'the components of a Mixture draw "{name}" in different shapes')
            out[name][members] = value
    return out


@dataclasses.dataclass(frozen=True, eq=False, init=False, repr=False)
class Mixture(Composite):
    """The world comes from one of ``models``, with prior ``weights`` (equal by default).

    Each needs ``log_evidence``. An ``MDP`` stands for ``Known`` with its transitions, rewards and
    Gaussian noise, so a list of MDPs is a finite set of candidates. Draws also hold "component".
    """

    parts: tuple[Any, ...]
    log_weights: Floats

    def __init__(self, models: Iterable[Model | MDP], weights: ArrayLike | None = None) -> None:
        parts = tuple(map(_as_model, models))
        if not parts:
            raise ValueError("a Mixture needs at least one model")
        given = checks.finite(
            "weights", [1] * len(parts) if weights is None else weights, "non-negative"
        )
        if given.shape != (len(parts),) or not given.any():
            raise ValueError(f"weights must be {len(parts)} numbers, not all zero, but are {given}")
        with np.errstate(divide="ignore"):
            vars(self).update(parts=parts, log_weights=checks.frozen(_normalised(np.log(given))))

    @property
    def weights(self) -> Floats:
        """The probability of each component."""
        return np.exp(self.log_weights)

    def _joint(self, experience: Experience) -> Floats:
        pairs = zip(self.parts, self.log_weights, strict=True)
        joint = np.array([w + m.log_evidence(experience) if w > -np.inf else w for m, w in pairs])
        if not offers(self, "_atoms"):
            return joint
        return _dominant(joint, np.array([part._atoms(experience) for part in self.parts]))

    def _atoms(self, data: Experience) -> Any:
        return self.parts[self._joint(data).argmax()]._atoms(data)

    def condition(self, experience: Experience) -> "Mixture":
        """The posterior. A component that forbids the data keeps its place, with a weight of 0."""
        log_weights = _normalised(self._joint(experience))
        nothing = Experience.empty(experience.n_states, experience.n_actions)
        pairs = zip(self.parts, log_weights, strict=True)
        posterior = type(self)(
            condition(m, experience if w > -np.inf else nothing) for m, w in pairs
        )
        vars(posterior).update(log_weights=checks.frozen(log_weights))
        return posterior

    def _labelled(self, seeds: Seeds, draw: Callable[[int, Ints], Draws]) -> Draws:
        chosen = _pick(self.log_weights, seeds, 0)
        draws = _gather(chosen, draw)
        if "component" in draws:  # from a mixture within this one
            draws = {f"sub{k}" if k.endswith("component") else k: x for k, x in draws.items()}
        return draws | {"component": chosen}

    def sample(self, n: int, rng: np.random.Generator) -> Draws:
        """n independent draws, by name."""
        rng = np.random.default_rng(rng)
        seeds = seeds_from(rng, checks.integer("n", n, 0))
        return self._labelled(seeds, lambda i, members: self.parts[i].sample(len(members), rng))

    def sample_seeded(self, seeds: ArrayLike) -> Draws:
        """One draw for each integer seed. Kept through updates, a seed's draw moves smoothly."""
        require(self, "sample_seeded", purpose="a seeded draw")
        own, passed_on = as_seeds(seeds), children(as_seeds(seeds), PART)
        return self._labelled(
            own, lambda i, members: self.parts[i].sample_seeded(passed_on[members])
        )

    def mean(self) -> Draws:
        """The mean of each quantity that all components draw."""
        require(self, "mean", purpose="a posterior mean")
        terms = [(w, part.mean()) for w, part in zip(self.weights, self.parts, strict=True) if w]
        shared = (name for name in terms[0][1] if all(name in mean for _, mean in terms))
        return {name: np.sum([w * mean[name] for w, mean in terms], axis=0) for name in shared}

    def log_evidence(self, experience: Experience) -> float:
        """The log marginal likelihood of this further experience."""
        return float(np.logaddexp.reduce(self._joint(experience)))

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Noisy rewards of these pairs, from the component behind one draw."""
        require(self, "simulate_rewards", purpose="simulating rewards")
        part, inner = self._behind(draw)
        return part.simulate_rewards(inner, state, action, rng)

    def _behind(self, draw: Draws) -> tuple[Any, Draws]:
        """The component that made one draw, and the draw as it made it."""
        inner = {k.removeprefix("sub") if k.endswith("subcomponent") else k: x
                 for k, x in draw.items() if k != "component" and not _absent(x)}  # fmt: skip
        return self.parts[int(draw["component"])], inner

    def _belief(self, evidence: Evidence, stream: int, thrifty: bool) -> Belief:
        if is_all_closed_form(self):
            return _MixedBelief(self, evidence, stream)
        return Adaptor(self, evidence, stream)

    def __repr__(self) -> str:
        pairs = zip(self.weights, self.parts, strict=True)
        return f"Mixture({', '.join(f'{weight:.3g}: {part!r}' for weight, part in pairs)})"


def _as_model(model: Any) -> Any:
    if not isinstance(model, MDP):
        require(model, "condition", "sample", "log_evidence", purpose="a component of a Mixture")
        return model
    if model.noise is not None or model.rewards.ndim == 3:
        raise ValueError(
            "a candidate MDP needs rewards [S, A] with Gaussian noise or none; for any other, "
            "give models.Known(transitions, rewards, noise_sd)"
        )
    return Known(model.transitions, model.rewards, model.reward_sd)


class _MixedBelief(Belief):
    def __init__(self, model: Mixture, evidence: Evidence, stream: int) -> None:
        streams = (substream(stream, i) for i in range(len(model.parts)))
        pairs = zip(model.parts, streams, strict=True)
        self.parts: list[Any] = [believe(part, evidence, own) for part, own in pairs]
        self.prior, self.stream, self.strict = model.log_weights, stream, True
        for part in self.parts:
            part.relax()

    def update(self, rows: Ints) -> None:
        for part in self.parts:
            part.update(rows)
        evidence = np.stack([part.log_evidence() for part in self.parts], axis=-1)
        self.counted = np.stack([part.atoms() for part in self.parts], axis=-1)
        self.joint = _dominant(self.prior + evidence, self.counted)
        possible = self.strict | (self.joint > -np.inf).any(-1, keepdims=True)
        self.log_weights = _normalised(np.where(possible, self.joint, self.prior))

    def draw(self, who: Members) -> Draws:
        def draw_from(i: int, members: Ints) -> Draws:
            return self.parts[i].draw(Members(who.rows[members], who.seeds[members], who.smooth))

        return _gather(_pick(self.log_weights[who.rows], who.seeds, self.stream), draw_from)

    def mean(self, rows: Ints) -> Draws:
        total: dict[str, Any] = {}
        for weight, part in zip(np.exp(self.log_weights[rows]).T, self.parts, strict=True):
            for name, value in part.mean(rows).items():
                total[name] = total.get(name, 0) + np.einsum("i,i...->i...", weight, value)
        return total

    def log_evidence(self) -> Floats:
        return np.logaddexp.reduce(self.joint, axis=-1)

    def atoms(self) -> Floats:
        return np.where(self.joint > -np.inf, self.counted, 0).max(-1)

    def relax(self) -> None:
        self.strict = False
