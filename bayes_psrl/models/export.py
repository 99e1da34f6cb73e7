"""Posterior draws in ArviZ's data structure."""

from typing import Any

import numpy as np
import xarray as xr

from .. import _checks as checks
from .._types import Draws
from ..experience import Experience
from .protocol import AXES, Model, members, require


def to_arviz(
    posterior: Model,
    experience: Experience | None = None,
    *,
    draws: int = 500,
    chains: int = 2,
    seed: int = 0,
) -> Any:
    """Draw from any model, for ``az.summary`` and ArviZ's plots.

    The result is ArviZ's own structure (a DataTree, or InferenceData before ArviZ 1) with a
    ``posterior`` group. Axes are "state", "action" and "next_state", unless a model names its
    own in the attributes ``dims`` and ``coords``, as ``models.PyMC`` does.

    Args:
        posterior: a conditioned model.
        experience: where the labels of states and actions come from. It adds no data.
        draws: the number of draws in each chain.
        chains: each is a separate call of ``sample``, so R-hat compares independent runs.
    """
    require(posterior, "sample", purpose="the posterior")
    if experience is not None and not isinstance(experience, Experience):
        raise TypeError(f"experience must be a bp.Experience, not {type(experience).__name__}")
    draws, chains = checks.integer("draws", draws), checks.integer("chains", chains)
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    batches = [posterior.sample(draws, rng) for _ in range(chains)]
    drawn = {name: value for batch in batches for name, value in batch.items()}

    dims, coords = _axes(posterior, drawn, experience)
    each = [xr.Dataset({k: (("draw", *dims[k]), x) for k, x in b.items()}) for b in batches]
    dataset = xr.concat(each, "chain", data_vars="all")  # NaN where a mixture's chain lacks a name
    labels = {dim: _labels(coords.get(dim), size) for dim, size in dataset.sizes.items()}

    import arviz as az

    structure = "inference_data" if az.__version__.startswith("0.") else "datatree"
    return getattr(az, f"convert_to_{structure}")(dataset.assign_coords(labels))


def _axes(posterior: Model, drawn: Draws, data: Experience | None) -> tuple[dict[Any, Any], ...]:
    """The names of each quantity's axes, and the labels of those that have any."""
    size = next((np.shape(drawn[name])[1:3] for name in AXES if name in drawn), None)
    dims: dict[Any, Any] = {
        name: [f"{name}_dim_{axis}" for axis in range(np.ndim(value) - 1)]
        for name, value in drawn.items()
    }
    if np.shape(drawn.get("noise_sd", 0))[1:] == size:
        dims["noise_sd"] = AXES["rewards"]
    dims |= AXES
    coords: dict[Any, Any] = {}
    for model in reversed(members(posterior)):  # of two parts, the first keeps a shared name
        dims |= getattr(model, "dims", {})
        coords |= getattr(model, "coords", {})
    if data is not None:
        if size not in (None, data.counts.shape[:2]):
            raise ValueError(f"the posterior has (states, actions) = {size}, unlike {data}")
        given = {"state": data.states, "action": data.actions, "next_state": data.states}
        for name, axes in AXES.items():
            for dim, axis in zip(dims[name], axes, strict=True):
                coords[dim] = given[axis] or coords.get(dim)
    return dims, coords


def _labels(labels: Any, size: int) -> Any:
    """Numbers stay numbers. Anything else becomes text, which ArviZ can select by and print."""
    if labels is None:
        return np.arange(size)
    numeric = all(isinstance(label, int | float | np.number) for label in labels)
    return np.array(labels if numeric else [str(label) for label in labels])
