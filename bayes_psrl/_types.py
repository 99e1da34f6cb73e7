"""Names for the array types in annotations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Seeds = NDArray[np.uint64]
Lanes = Any  # exists only in compiled code: see _compiled/lanes/
Two = tuple[Any, Any]  # numbers or lanes that are worked on side by side
Four = tuple[Any, Any, Any, Any]
Draws = dict[str, NDArray[Any]]
