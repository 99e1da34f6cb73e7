"""True worlds: single MDPs, and distributions from which each replicate draws its own."""

from .classic import bipolar_chain, chain, deep_sea, parallel_chains, river_swim, six_arms
from .distributions import RandomMDP, Sampled
from .from_prior import FromPrior
from .tables import from_gymnasium

__all__ = [
    "FromPrior",
    "RandomMDP",
    "Sampled",
    "bipolar_chain",
    "chain",
    "deep_sea",
    "from_gymnasium",
    "parallel_chains",
    "river_swim",
    "six_arms",
]
