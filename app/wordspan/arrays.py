"""Names for the arrays that cross package boundaries."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
