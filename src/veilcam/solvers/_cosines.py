"""The cosine transform, in which an image's roughness is a weighted sum of squares."""

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor


def cosines(side: int) -> Tensor:
    """The orthonormal DCT-II as a float64 matrix, a frequency in each row."""
    return torch.from_numpy(dct(np.eye(side), norm="ortho", axis=0))
