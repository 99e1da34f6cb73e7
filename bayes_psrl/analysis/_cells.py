"""Read a results Dataset, however it was sliced or joined, as one cell per learner and team size.

Cells are views of the data, never copies. NaN marks what a join of runs left empty.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bayes_psrl._types import Bools, Floats

DIMS = ("learner", "n_agents", "replicate", "step")
_LABEL_IF_DROPPED = {"learner": "unnamed", "n_agents": np.nan, "replicate": 0, "step": np.nan}
_MANY_WORLDS = 8  # with fewer, two replicates may well share a world and a regret by chance


class UnpairedError(ValueError):
    """Replicates that a statistic must pair did not meet the same worlds."""


@dataclass(frozen=True)
class Cell:
    """The regret of one learner at one team size. A label that a slice dropped is NaN."""

    learner: str
    n_agents: float
    steps: Floats  # [step], increasing
    curves: Floats  # [replicate, step], per agent
    ran: Bools  # [replicate]: False where a join left the replicate empty
    worlds: Floats  # [replicate]: each world's optimum, NaN if unknown
    factor: float  # n_agents for the team's total, else 1

    def __str__(self) -> str:
        return f"learner {self.learner!r} at n_agents={self.n_agents}"

    def at(self, step: int | None) -> Floats:
        """Return the regret [replicate] at a step, by default the last; NaN where it never ran."""
        if step is not None and step not in self.steps:
            raise ValueError(f"step {step!r} was not recorded; the steps are {_brief(self.steps)}")
        column = -1 if step is None else int(np.searchsorted(self.steps, step))
        values = self.curves[:, column].astype(float)
        if np.isnan(values[self.ran]).any():
            raise ValueError(
                f"{self} has replicates with no value at step {self.steps[column]}, as when runs "
                "of different lengths are joined; pass a `step` that every run recorded (this "
                f"one has {_brief(self.over_time()[0])})"
            )
        return values * self.factor

    def over_time(self) -> tuple[Floats, Floats]:
        """Return the steps that all its replicates recorded, and the regret [replicate, step]."""
        curves = self.curves[self.ran]
        shared = ~np.isnan(curves).any(axis=0)
        return self.steps[shared], curves[:, shared].astype(float) * self.factor


def read(results: xr.Dataset, variable: str = "regret", total: bool = False) -> list[Cell]:
    """Return the cells that hold data, in the order of the learners and then by team size."""
    regret = _with_all_dims(results, variable)
    sizes, steps = regret["n_agents"].to_numpy(), regret["step"].to_numpy()
    if total and np.isnan(sizes).any():
        raise ValueError("total regret needs the n_agents coordinate; select without drop=True")
    layout = regret.isel(step=0, drop=True)
    optimum = results.get("optimum", xr.DataArray(np.nan)).variable
    if "step" in optimum.dims:  # a join along step repeats it
        optimum = optimum.max("step")
    worlds = optimum.set_dims(dict(layout.sizes)).transpose(*layout.dims).to_numpy()

    cells, values = [], regret.to_numpy()
    for i, learner in enumerate(regret["learner"].to_numpy()):
        for j in np.argsort(sizes):
            n, curves = sizes[j].item(), values[i, j]
            ran = ~np.isnan(curves).all(axis=1)
            cell = Cell(str(learner), n, steps, curves, ran, worlds[i, j], n if total else 1)
            if np.isinf(curves).any():
                raise ValueError(f"{cell} has infinite {variable}")
            if ran.any():
                _refuse_copies(cell, regret["replicate"].to_numpy())
                cells.append(cell)
    if not cells:
        raise ValueError(f"the results hold no values of {variable!r}")
    return cells


def by_learner(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """Group cells by learner, keeping their order."""
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(cell.learner, []).append(cell)
    return groups


def paired(cells: Sequence[Cell], step: int | None) -> Floats:
    """Return the regret [replicate, cell] on the replicates that all the cells ran."""
    common = np.logical_and.reduce([cell.ran for cell in cells])
    if not common.any():
        raise UnpairedError(f"no replicate is common to {' and '.join(map(str, cells))}")
    first, *others = cells
    for other in others:
        ours, theirs = first.worlds[common], other.worlds[common]
        if (np.abs(ours - theirs) > 1e-9 * np.abs(ours) + 1e-12).any():
            raise UnpairedError(
                f"{first} and {other} met different worlds (their `optimum` differs), so they "
                "cannot be paired; run them with the same environment, setting and seed"
            )
    return np.stack([cell.at(step)[common] for cell in cells], axis=1)


def _with_all_dims(results: xr.Dataset, variable: str) -> xr.DataArray:
    """Return the variable with the dimensions DIMS, restoring those that a slice removed."""
    if not isinstance(results, xr.Dataset):
        raise TypeError(f"results must be the Dataset of a run, not {type(results).__name__}")
    if variable not in results.data_vars:
        raise ValueError(f"the results have no {variable!r}, only {list(results.data_vars)}")
    regret = results[variable]
    if extra := [dim for dim in regret.dims if dim not in DIMS]:
        raise ValueError(
            f"{variable!r} has the unknown dimensions {extra}; select one value of each, or join "
            "runs along learner, n_agents or replicate"
        )
    for dim in DIMS:
        if dim in regret.coords and regret[dim].dims not in ((), (dim,)):
            raise ValueError(f"{dim} varies along {regret[dim].dims}; select one value of it")
        if dim not in regret.dims:
            label = regret[dim].item() if dim in regret.coords else _LABEL_IF_DROPPED[dim]
            regret = regret.drop_vars(dim, errors="ignore").expand_dims({dim: [label]})
        elif dim in ("n_agents", "step") and dim not in regret.coords:
            raise ValueError(f"the {dim} dimension has lost its coordinate")
        labels = regret.get_index(dim)
        if labels.empty:
            raise ValueError(f"the results are empty along {dim}")
        if dim != "replicate" and labels.has_duplicates:
            repeated = labels[labels.duplicated()].tolist()[0]
            raise ValueError(f"{dim} {repeated!r} appears twice; rename or drop one of them")
    if not regret.get_index("step").is_monotonic_increasing:
        regret = regret.sortby("step")
    return regret.transpose(*DIMS)


def _refuse_copies(cell: Cell, labels: NDArray[np.generic]) -> None:
    """Refuse a replicate that is present twice, as when runs with the same seed are joined.

    A copy has the world and the regret of its original. It is told from a coincidence by having
    the same label too, or by there being many worlds, each with a single outcome.
    """
    rows = pd.DataFrame({"label": labels, "world": cell.worlds})[cell.ran]
    n_worlds = rows["world"].nunique()
    if rows["label"].is_unique and not _MANY_WORLDS <= n_worlds < len(rows):
        return
    rows["regret"] = cell.over_time()[1].sum(axis=1)
    copies = rows.duplicated()
    if rows["regret"].nunique() >= _MANY_WORLDS:
        twins = rows.duplicated(["world", "regret"])
        if (~twins).sum() == n_worlds:
            copies = twins
    if copies.any():
        raise ValueError(
            f"replicate {rows['label'][copies].iloc[0]} of {cell} is a duplicate of another, with "
            "the same world and regret. Runs with the same seed repeat their replicates: keep one "
            "copy with results.drop_duplicates('replicate'). If the seeds did differ, give the "
            "replicates distinct labels with assign_coords"
        )


def _brief(steps: Floats) -> str:
    return np.array2string(steps, threshold=8, separator=", ")
