"""A posterior's transitions and mean rewards, against the truth where it is known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bayes_psrl import _checks as checks
from bayes_psrl._types import Floats
from bayes_psrl.analysis import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bayes_psrl.mdp import MDP


def plot_posterior(
    model: Any,
    mdp: MDP | None = None,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    draws: int = 400,
    prob: float = 0.95,
    seed: int = 0,
) -> NDArray[Any]:
    """Plot a conditioned model's transitions and mean rewards, and return an array of the axes.

    There is a panel for each of the two that the model draws, and `ax` must hold as many. Given the
    true `mdp`, a panel sets posterior means and equal-tailed credible intervals against the true
    values, for the pairs that an agent can play. Without it, transitions show as a map of posterior
    means, and rewards as intervals by state and action. All `draws` are held in memory at once.
    """
    checks.number("prob", prob, 0, 1)
    if not callable(getattr(model, "sample", None)):
        raise TypeError(f"plot_posterior takes a conditioned model, not {type(model).__name__}")
    draws = checks.integer("draws", draws, 2)
    sample = model.sample(draws, np.random.default_rng(seed))
    drawn = {key: np.asarray(sample[key]) for key in ("transitions", "rewards") if key in sample}
    if not drawn:
        raise ValueError(f"the model draws neither transitions nor rewards, only {list(sample)}")
    truth = {} if mdp is None else {"transitions": mdp.transitions, "rewards": mdp.mean_rewards}
    for key in drawn.keys() & truth.keys():
        if drawn[key].shape[1:] != truth[key].shape:
            raise ValueError(
                f"the model's {key} have shape {drawn[key].shape[1:]}, the MDP's {truth[key].shape}"
            )

    given: Any = ax
    if ax is None:
        figure = _style.new_figure(_style.WIDTH * len(drawn))
        given = [_style.own_axes(figure, 1, len(drawn), i + 1) for i in range(len(drawn))]
    panels = np.ravel(given)
    if len(panels) != len(drawn):
        raise ValueError(f"ax must hold one axes for each of {list(drawn)}, not {len(panels)}")

    for panel, (key, values) in zip(panels, drawn.items(), strict=True):
        name = "transition probability" if key == "transitions" else "mean reward"
        if mdp is not None:
            playable = mdp.allowed & ~mdp.terminal[:, None]
            _intervals(panel, truth[key][playable].ravel(), values[:, playable], prob)
            anchor = (float(truth[key][playable].mean()),) * 2
            diagonal = panel.axline(anchor, slope=1, color=_style.GREY, linestyle=":")
            _style.legend(panel, [("Truth", diagonal)])
            panel.set(xlabel=f"True {name}", ylabel=f"Posterior {name}")
        elif key == "rewards":
            _intervals(panel, _pair_positions(*values.shape[1:]), values, prob)
            panel.set(xlabel="State (its actions side by side)", ylabel=f"Posterior {name}")
            panel.locator_params(axis="x", integer=True)
        else:
            _transition_map(panel, values.mean(axis=0))
    return panels


def _pair_positions(n_states: int, n_actions: int) -> Floats:
    """Place each state's actions in a cluster around it."""
    offsets = 0.7 * ((np.arange(n_actions) + 0.5) / n_actions - 0.5)
    return np.add.outer(np.arange(n_states), offsets).ravel()


def _intervals(ax: Axes, x: Floats, values: Floats, prob: float) -> None:
    """Draw the mean and the credible interval of `values` [draw, ...] at each x."""
    values, color = values.reshape(len(values), -1), _style.PALETTE[0]
    low, high = np.quantile(values, [(1 - prob) / 2, (1 + prob) / 2], axis=0)
    ax.vlines(x, low, high, color=color, alpha=0.35, linewidth=1)
    (points,) = ax.plot(x, values.mean(axis=0), "o", color=color, markersize=2.5)
    interval = f"{100 * prob:g}% credible interval"
    _style.legend(ax, [("Posterior mean", points), (interval, _style.bar_key())])


def _transition_map(ax: Axes, mean: Floats) -> None:
    """Show mean transitions [S, A, S], with a row for each state and action."""
    edge = len(mean) - 0.5
    image = ax.imshow(
        mean.reshape(-1, len(mean)),
        cmap="cividis",
        vmin=0,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, edge, edge, -0.5),
    )
    bar = ax.figure.colorbar(image, ax=ax)
    bar.set_label("Posterior mean probability", fontsize=_style.FONT_SIZE)
    bar.ax.tick_params(labelsize=_style.FONT_SIZE)
    ax.set(xlabel="Next state", ylabel="State (a row for each action)")
    ax.locator_params(integer=True)
