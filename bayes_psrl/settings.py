"""How long agents act, and whether they start afresh. Steps are counted per agent."""

import dataclasses

from . import _checks as checks


@dataclasses.dataclass(frozen=True)
class Episodic:
    """``episodes`` episodes of ``horizon`` steps; each starts from the world's initial law."""

    horizon: int
    episodes: int

    def __post_init__(self) -> None:
        horizon = checks.integer("horizon", self.horizon, 1, checks.MAX_HORIZON)
        episodes = checks.integer("episodes", self.episodes, 1, checks.MAX_STEPS // horizon)
        vars(self).update(horizon=horizon, episodes=episodes)

    @property
    def steps(self) -> int:
        """The steps that each agent takes in all."""
        return self.horizon * self.episodes


@dataclasses.dataclass(frozen=True)
class Continuing:
    """``steps`` steps without a reset, judged against the best long-run reward a step."""

    steps: int

    def __post_init__(self) -> None:
        vars(self).update(steps=checks.integer("steps", self.steps, 1, checks.MAX_STEPS))

    @property
    def horizon(self) -> None:
        """There is none."""
        return None


Setting = Episodic | Continuing
