"""One user's model at one size: its routes, and everything compiled to sample it."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pytensor.tensor as pt

from ... import _checks as checks
from ...experience import Experience
from ..gaussian import gaussian_rewards
from . import likelihood
from .conjugate import DirichletRows, Leaf, NormalMeans, find_leaf
from .graph import Graph, check_rows, depends, original
from .ladder import Ladder
from .runtime import Arrays, Tensor, compiling, new_seed
from .target import Target

if TYPE_CHECKING:
    from .model import PyMC

BATCHES, BATCH = 1000, 16  # the prior draws that may be spent on finding one that allows a datum


class Program:
    """Samples the posterior of `prior` under any experience of one size."""

    def __init__(self, prior: "PyMC", n_states: int, n_actions: int) -> None:
        self.graph = graph = Graph(prior.build, n_states, n_actions)
        self._noise_sd = _given_noise(prior, graph)
        self._rows = prior.likelihood and likelihood.RowLikelihood(graph, prior.likelihood)
        self._empty = Experience.empty(n_states, n_actions)
        with compiling():
            data = likelihood.Data(n_states, n_actions)
            self._leaves: list[Leaf] = []
            logp = self._attach(data)
            taken = [leaf.rv for leaf in self._leaves]
            free = [rv for rv in graph.model.free_RVs if rv not in taken]
            # Variables are evaluated before the leaves are drawn, or after if they use them.
            before = {name: v for name, v in graph.variables.items() if not depends([v], taken)}
            known = [*before, *(rv.name for rv in taken)]
            after = {name: v for name, v in graph.variables.items() if name not in known}
            self._after = graph.cut(after, known) if after else None
            for leaf in self._leaves:
                before |= leaf.parameters
            self._target = Target(graph, free, before, logp, data)
            self._ladder = Ladder(self._target, smc=prior.sampler == "smc") if free else None
            self._examples = self._scatter(0)
        if self._target.generative:
            check_rows(self._examples)

    def _attach(self, data: likelihood.Data) -> Tensor:
        """Write the log likelihood, and note the leaves that are integrated out of it."""
        graph = self.graph
        transitions, rewards = graph.variables.get("transitions"), graph.variables.get("rewards")
        logp = pt.zeros((), "float64")
        leaves, coupled = [], []
        if self._rows:
            coupled = [self._rows.logp(data["state"], data["action"], data["reward"])]
            logp += coupled[0].sum()
        elif rewards is not None:
            noise_sd = graph.variables.get("noise_sd", pt.as_tensor(self._noise_sd))
            coupled = [rewards, noise_sd]
            others = [] if transitions is None else [transitions]
            leaves.append(find_leaf(graph, "rewards", NormalMeans(), others, noise_sd))
            if "noise_sd" in graph.variables:
                logp += likelihood.scatter_logp(noise_sd, data)
            if leaves[-1] is None:
                logp += likelihood.sample_mean_logp(rewards, 0.0, noise_sd, data)
        if transitions is not None:
            leaves.append(find_leaf(graph, "transitions", DirichletRows(), coupled))
            if leaves[-1] is None:
                logp += likelihood.transition_logp(transitions, data)
        for leaf in filter(None, leaves):
            self._leaves.append(leaf)
            parameters = list(leaf.parameters.values())
            if depends(parameters, graph.model.free_RVs):
                logp += leaf.family.log_marginal(parameters, data)
        return logp

    @property
    def routes(self) -> dict[str, str]:
        """How each variable is drawn."""
        routes = dict.fromkeys(self.graph.variables, "deterministic")
        if self._ladder:
            routes |= {rv.name: self._ladder.samplers[0].name for rv in self._target.free}
        for leaf in self._leaves:
            random = depends(leaf.parameters.values(), self._target.free)
            routes[leaf.rv.name] = "collapsed" if random else "closed form"
        return routes

    def sample(
        self, experience: Experience, n: int, rng: np.random.Generator
    ) -> tuple[Arrays, dict[str, float]]:
        """Draw n times; the diagnostics are empty when the draws are exact."""
        if self._ladder is None or (self._target.generative and not experience.visits.any()):
            values, diagnostics = self._target.forward(n, rng), dict[str, float]()
        else:
            points, diagnostics = self._ladder.sample(likelihood.arrays(experience), n, rng)
            values = self._target.expand(points)
        values = self._complete(values, experience, rng)
        check_rows(values)
        return {name: values[name] for name in self.graph.variables}, diagnostics

    def _complete(self, values: Arrays, experience: Experience, rng: np.random.Generator) -> Arrays:
        """Draw the leaves given their parameters, then evaluate what depends on them."""
        for leaf in self._leaves:
            parameters = [values[name] for name in leaf.parameters]
            with np.errstate(all="ignore"):
                values[leaf.rv.name] = leaf.family.draw(parameters, experience, rng)
        if self._after:
            names, function = self._after
            values |= function.map(zip(*(values[name] for name in names), strict=True))
        return values

    def _scatter(self, seed: int) -> Arrays:
        """A batch of draws from the distributions, with no regard to potentials or data."""
        rng = np.random.default_rng(seed)
        return self._complete(self._target.forward(BATCH, rng), self._empty, rng)

    def _batches(self) -> Iterator[Arrays]:
        yield self._examples
        if self._target.free:
            yield from map(self._scatter, range(1, BATCHES))

    def check(self, experience: Experience) -> None:
        """Refuse an observation that no draw from the prior allows."""
        if "transitions" in self.graph.variables:
            self._check_transitions(experience.counts > 0)
        if self._rows and experience.rows is not None:
            self._check_rewards(self._rows, *experience.rows[:3])

    def _check_transitions(self, unexplained: np.ndarray) -> None:
        # Small concentrations give exact zeros by underflow, so a Dirichlet's α speaks for it.
        rv = original(self.graph.variables["transitions"])
        names = [name for leaf in self._leaves if leaf.rv is rv for name in leaf.parameters]
        for batch in self._batches():
            unexplained &= ~(batch[names[0] if names else "transitions"] > 0).any(axis=0)
            if not unexplained.any():
                return
        state, action, next_state = np.argwhere(unexplained)[0]
        raise ValueError(
            f"the prior forbids a transition that was observed, from (s, a) = ({state}, {action}) "
            f"to state {next_state}"
        )

    def _check_rewards(self, noise: likelihood.RowLikelihood, *rows: np.ndarray) -> None:
        for batch in self._batches():
            for i in range(BATCH):
                allowed = noise.allows({name: value[i] for name, value in batch.items()}, *rows)
                if allowed.all():
                    return
                rows = tuple(column[~allowed] for column in rows)
        state, action, reward = (column[0] for column in rows)
        raise ValueError(
            f"the likelihood forbids a reward that was observed, {reward} at "
            f"(s, a) = ({state}, {action})"
        )

    def simulate_rewards(
        self,
        draw: Mapping[str, np.ndarray],
        state: np.ndarray,
        action: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw a noisy reward at each (state, action) under one draw."""
        if "rewards" not in self.graph.variables:
            raise ValueError('this model names no "rewards", so it cannot simulate them')
        if self._rows:
            return self._rows.simulate(draw, state, action, new_seed(rng))
        noise_sd = draw["noise_sd"] if "noise_sd" in self.graph.variables else self._noise_sd
        return gaussian_rewards(dict(draw), noise_sd, state, action, rng)


def _given_noise(prior: "PyMC", graph: Graph) -> np.ndarray:
    """The keyword's noise, after checking that the model says only one thing about noise."""
    if "rewards" not in graph.variables and (prior.likelihood or prior.noise_sd is not None):
        raise ValueError('noise_sd and likelihood describe rewards, but build names no "rewards"')
    if prior.noise_sd is not None and "noise_sd" in graph.variables:
        raise ValueError("noise_sd is given as a keyword and named by build too; keep one")
    noise_sd = 1.0 if prior.noise_sd is None else prior.noise_sd
    checks.broadcast("noise_sd", np.ones(graph.shapes.get("noise_sd", ())), graph.pairs)
    return checks.broadcast("noise_sd", np.asarray(noise_sd), graph.pairs)
