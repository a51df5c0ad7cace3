"""The types of the arrays that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Rows = NDArray[np.int64]
"""The numbers of cases inside the store."""
