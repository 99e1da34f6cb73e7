"""An inventory with one unknown law of demand, which decides every transition and reward.

The state is the stock in the morning, and the action is how much to order; an order that would
overfill the shelf is forbidden. Demand beyond the stock is lost and never seen, so an empty shelf
says only "at least this much". The posterior is exact all the same.
"""

import numpy as np

import bayes_psrl as bp
from bayes_psrl import models

CAPACITY, LARGEST_ORDER = 10, 5
PRICE, UNIT_COST, DELIVERY_COST, HOLDING_COST = 1.0, 0.4, 0.3, 0.05
SIZE = (CAPACITY + 1, LARGEST_ORDER + 1)

stock, order, demand = np.indices((*SIZE, CAPACITY + 1))  # the last demand stands for "or more"
allowed = (stock + order <= CAPACITY)[..., 0]
shelf = np.minimum(stock + order, CAPACITY)


def profit(order, shelf, left):
    ordering = UNIT_COST * order + DELIVERY_COST * (order > 0)
    return PRICE * (shelf - left) - ordering - HOLDING_COST * left


left = np.maximum(shelf - demand, 0)
prior = models.TiedDirichlet(alpha=1.0, next_state=left, rewards=profit(order, shelf, left))

true_law = np.array([0.10, 0.20, 0.25, 0.20, 0.12, 0.06, 0.03, 0.02, 0.01, 0.005, 0.005])
next_stock = np.arange(CAPACITY + 1)
world = bp.MDP(
    transitions=np.einsum("k,sakt->sat", true_law, left[..., None] == next_stock),
    rewards=profit(order, shelf, next_stock),
    initial=next_stock == 0,
    allowed=allowed,
)
