"""The diagnostics of a single-pixel camera's patterns."""

from pydantic import BaseModel

from veilcam.formats._stored import Stored


class Isometry(BaseModel):
    """c1 |z|^2 <= |Phi z|^2 <= c2 |z|^2 within a subspace, for each count of patterns."""

    subspace: str  # "smooth" or "pictures"
    dimension: int  # of the subspace
    patterns: list[int]  # the counts of patterns
    c1: list[float]  # the lower bound at each count
    c2: list[float]  # the upper bound at each count


class PatternDiagnostics(Stored):
    spec: str
    sampling_rate: float  # the number of patterns over that of pixels
    coherence: float  # the largest cosine between two patterns
    effective_rank: float  # exp of the entropy of the singular values
    spectral_mass: float  # the sum of the squares of the singular values
    singular_values: list[float]  # of the matrix of patterns, the largest first
    isometry: list[Isometry]  # one for each subspace and dimension
