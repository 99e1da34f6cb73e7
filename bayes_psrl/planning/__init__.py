"""Optimal values and policies of an MDP, under each of the usual criteria."""

from .solutions import (
    AverageReward,
    Solution,
    average_reward,
    diameter,
    discounted,
    finite_horizon,
)

__all__ = [
    "AverageReward",
    "Solution",
    "average_reward",
    "diameter",
    "discounted",
    "finite_horizon",
]
