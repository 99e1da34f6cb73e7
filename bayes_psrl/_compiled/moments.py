"""Running moments of rewards: the count, the mean and the centred sum of squares.

Raw sums of squares cancel when the mean is large, so these follow Welford's update and, to pool,
the formula of Chan, Golub and LeVeque.
"""

from .._types import Floats, Ints
from .jit import helper, kernel

VISITS, MEAN, SS = range(3)


@helper
def add_reward(moments: Floats, reward: float) -> None:
    surprise = reward - moments[MEAN]
    moments[VISITS] += 1
    if surprise:
        moments[MEAN] += surprise / moments[VISITS]
        moments[SS] += surprise * (reward - moments[MEAN])


@kernel
def add_rewards(moments: Floats, state: Ints, action: Ints, reward: Floats) -> None:
    for i in range(len(state)):
        add_reward(moments[state[i], action[i]], reward[i])


@kernel
def pool(total: Floats, part: Floats) -> None:
    """Add the moments ``part[pairs, 3]`` to ``total``."""
    for i in range(len(total)):
        if part[i, VISITS]:
            share = part[i, VISITS] / (total[i, VISITS] + part[i, VISITS])
            difference = part[i, MEAN] - total[i, MEAN]
            total[i, SS] += part[i, SS] + difference**2 * total[i, VISITS] * share
            total[i, MEAN] += difference * share
            total[i, VISITS] += part[i, VISITS]
