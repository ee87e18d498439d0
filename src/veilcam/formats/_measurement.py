"""The JSON file that stands beside simulated footage."""

from pathlib import Path

from veilcam.formats._stored import Stored


class Measurement(Stored):
    output: str = ""  # the name of the file or folder that this describes
    spec: str  # as typed, with absolute paths cut down to the file's name
    resolved_spec: str = ""  # with every default and the hardware's seed written out
    seed: int
    fps: float  # the input's frame rate
    times: list[float] | None = None  # each frame's seconds, for outputs that cannot hold them

    def described(self, sidecar: Path) -> Path | None:
        """The output beside `sidecar`, if stated. The two may have been renamed together."""
        return sidecar.with_suffix(Path(self.output).suffix) if self.output else None

    def describes(self, sidecar: Path, path: Path) -> bool:
        """Outputs with one stem, such as `a.npy` and `a.mp4`, have one name for their sidecar."""
        described = self.described(sidecar) or path
        return described.exists() and path.exists() and described.samefile(path)


class Readings(Measurement):
    """How a single-pixel camera took its readings."""

    patterns: int  # the number of readings in each frame
    size: int  # the side of a pattern, in pixels
    basis: str  # the kind of patterns, such as "speckle"
    order: str  # Hadamard's, or the one order that another basis has


class Rebuilt(Measurement):
    """How `reconstruct` made its output."""

    method: str  # as typed
    description: str  # with the parameters that were chosen automatically
    measurement: str  # the input's name
    coding: str  # how the input was read: "srgb", "linear" or "readings"
