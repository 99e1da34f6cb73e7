"""A prior made of independent parts, such as one for transitions and one for rewards."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._compiled.philox import PART, children
from .._compiled.variates import Members
from .._types import Draws, Floats, Ints
from ..experience import Experience
from ..tally import Evidence
from .beliefs import Belief, believe
from .conjugate import as_seeds
from .protocol import PARTS, Model, condition, offers, require


def _merge(parts: Iterable[Draws]) -> Draws:
    """Join draws. A further quantity whose name is taken gets its part's number as a suffix."""
    merged: Draws = {}
    for i, part in enumerate(parts):
        for name, value in part.items():
            free = f"{name}_of_part_{i}" if name in merged and name not in PARTS else name
            if free in merged:
                raise ValueError(f'two parts of Independent both draw "{name}"')
            merged[free] = value
    return merged


def substream(stream: int, part: int) -> int:
    """The random stream of one part of a prior, apart from that of every other part."""
    return (stream * 1_000_003 + part + 1) % 2**32


class Composite:
    """A model made of ``parts``; it has an optional method only if they have."""

    parts: tuple[Any, ...]

    @property
    def needs_rows(self) -> bool:
        """Whether any part needs raw transitions."""
        return any(getattr(part, "needs_rows", False) for part in self.parts)

    @property
    def _inner(self) -> tuple[Any, ...]:
        return self.parts

    def _noise(self, draws: Draws) -> Any:
        """As ``Conjugate._noise``."""

    def _lacking(self, method: str) -> list[Any]:
        return [part for part in self.parts if not offers(part, method)]


@dataclasses.dataclass(frozen=True, eq=False, init=False, repr=False)
class Independent(Composite):
    """Parts that are independent in the prior and so in the posterior. It merges their draws."""

    parts: tuple[Any, ...]

    def __init__(self, *parts: Model) -> None:
        if not parts:
            raise ValueError("Independent needs at least one part")
        for part in parts:
            require(part, "condition", "sample", purpose="a part of Independent")
        vars(self).update(parts=parts)

    def condition(self, experience: Experience) -> "Independent":
        """The posterior: each part, conditioned on this further experience."""
        return type(self)(*(condition(part, experience) for part in self.parts))

    def sample(self, n: int, rng: np.random.Generator) -> Draws:
        """n independent draws, by name."""
        rng = np.random.default_rng(rng)
        return _merge(part.sample(n, rng) for part in self.parts)

    def sample_seeded(self, seeds: ArrayLike) -> Draws:
        """One draw for each integer seed. Kept through updates, a seed's draw moves smoothly."""
        require(self, "sample_seeded", purpose="a seeded draw")
        own = (children(as_seeds(seeds), PART, i) for i in range(len(self.parts)))
        return _merge(part.sample_seeded(s) for part, s in zip(self.parts, own, strict=True))

    def mean(self) -> Draws:
        """The mean of each quantity that ``sample`` draws."""
        require(self, "mean", purpose="a posterior mean")
        return _merge(part.mean() for part in self.parts)

    def log_evidence(self, experience: Experience) -> float:
        """The log marginal likelihood of this further experience."""
        require(self, "log_evidence", purpose="a marginal likelihood")
        return sum(part.log_evidence(experience) for part in self.parts)

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Noisy rewards of these pairs, from the part that draws rewards."""
        require(self, "simulate_rewards", purpose="simulating rewards")
        part, own = self._behind(draw)
        return part.simulate_rewards(own, state, action, rng)

    def _noise(self, draws: Draws) -> Any:
        part, own = self._behind(draws)
        return None if part is None else part._noise(own)

    def _behind(self, draw: Draws) -> tuple[Any, Draws]:
        """The part that simulates rewards, if any, and the draw under that part's own names."""
        i = self._reward_part()
        if i is None:
            return None, draw
        suffix = f"_of_part_{i}"
        renamed = {k.removesuffix(suffix): x for k, x in draw.items() if k.endswith(suffix)}
        return self.parts[i], draw | renamed

    def _reward_part(self) -> int | None:
        """Which part simulates "rewards", found by one draw; the parts must know their size."""
        if "_found" not in vars(self):
            rng = np.random.default_rng(0)
            able = [i for i, part in enumerate(self.parts) if offers(part, "simulate_rewards")]
            found = (i for i in able if "rewards" in self.parts[i].sample(1, rng))
            vars(self)["_found"] = next(found, None)
        return vars(self)["_found"]

    def _atoms(self, data: Any) -> Any:
        return sum(part._atoms(data) for part in self.parts)

    def _lacking(self, method: str) -> list[Any]:
        if method == "simulate_rewards" and self._reward_part() is not None:
            return []
        lacking = super()._lacking(method)
        return lacking[::-1] if method == "simulate_rewards" else lacking  # rewards come last

    def _belief(self, evidence: Evidence, stream: int, thrifty: bool) -> Belief:
        streams = (substream(stream, i) for i in range(len(self.parts)))
        pairs = zip(self.parts, streams, strict=True)
        return _JointBelief([believe(part, evidence, own, thrifty) for part, own in pairs])

    def __repr__(self) -> str:
        return f"Independent({', '.join(map(repr, self.parts))})"


class _JointBelief(Belief):
    def __init__(self, parts: list[Any]) -> None:
        self.parts = parts
        self.whole_team = any(part.whole_team for part in parts)
        self.replayable = all(part.replayable for part in parts)

    def update(self, rows: Ints) -> None:
        for part in self.parts:
            part.update(rows)

    def draw(self, who: Members) -> Draws:
        return _merge([part.draw(who) for part in self.parts])

    def mean(self, rows: Ints) -> Draws:
        return _merge([part.mean(rows) for part in self.parts])

    def log_evidence(self) -> Any:
        return sum(part.log_evidence() for part in self.parts)

    def atoms(self) -> Any:
        return sum(part.atoms() for part in self.parts)

    def relax(self) -> None:
        for part in self.parts:
            part.relax()
