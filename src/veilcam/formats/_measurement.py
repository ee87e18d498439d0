"""The JSON file that stands beside simulated footage."""

from veilcam.formats._stored import Stored


class Measurement(Stored):
    spec: str  # as typed
    resolved_spec: str = ""  # with every default and the hardware's seed written out
    seed: int
    fps: float
    times: list[float] | None = None  # seconds, for outputs that cannot hold them
