"""Any PyMC model as a prior.

`model` is the public face and imports nothing heavy. Behind it, `program` holds all that is
compiled for one model and size: `graph` reads the user's model, `conjugate` takes closed forms
out of it, `likelihood` attaches the data and `target` is the density that remains. `ladder` gives
that to `nuts`, `smc` and `metropolis` in turn, until the draws pass the checks of `convergence`.
Before NUTS runs, `starts` and `hills` search its `density` for modes.
"""

from .model import PyMC

__all__ = ["PyMC"]
