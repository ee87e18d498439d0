"""The diagnostics of a single-pixel camera's patterns."""

from pydantic import BaseModel

from veilcam.formats._stored import Stored


class Isometry(BaseModel):
    """c1 |z|^2 <= |Phi z|^2 <= c2 |z|^2 within a subspace, for each count of patterns."""

    subspace: str  # "smooth" or "pictures"
    dimension: int
    patterns: list[int]
    c1: list[float]
    c2: list[float]


class PatternDiagnostics(Stored):
    spec: str
    sampling_rate: float  # patterns / pixels
    coherence: float  # the largest cosine between two patterns
    effective_rank: float  # exp of the entropy of the singular values
    spectral_mass: float  # the sum of their squares
    singular_values: list[float]
    isometry: list[Isometry]
