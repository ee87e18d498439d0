"""The schema of synth.json, which marks a folder of clips as rendered."""

from veilcam.formats._stored import Stored


class SynthSettings(Stored):
    """The arguments that `synth` was called with."""

    people: int
    takes: int
    actions: list[str]
    seconds: float
    fps: int
    width: int
    height: int
    rooms: int | None = None  # None: a new room and camera for each clip
    seed: int
