"""Priors over MDPs. Any object with ``condition`` and ``sample`` is one too: see ``Model``."""

from .beta import Beta
from .dirichlet import Dirichlet
from .gaussian import Normal
from .independent import Independent
from .known import Known
from .mixture import Mixture
from .normal_gamma import NormalGamma
from .protocol import Model
from .pymc import PyMC
from .tied import TiedDirichlet

__all__ = [
    "Beta",
    "Dirichlet",
    "Independent",
    "Known",
    "Mixture",
    "Model",
    "Normal",
    "NormalGamma",
    "PyMC",
    "TiedDirichlet",
]
