"""Algorithms that turn pooled experience into policies. To write your own, see ``Learner``."""

from .optimistic import OptimisticPSRL
from .protocol import Learner, Task
from .psrl import PSRL, Greedy, SeedSampling
from .random import Random
from .rlsvi import RLSVI
from .ucb import UCB
from .ucbvi import UCBVI
from .ucrl2 import UCRL2

__all__ = [
    "PSRL",
    "RLSVI",
    "UCB",
    "UCBVI",
    "UCRL2",
    "Greedy",
    "Learner",
    "OptimisticPSRL",
    "Random",
    "SeedSampling",
    "Task",
]
