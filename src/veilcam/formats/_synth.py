"""The schema of synth.json, which marks a folder of clips or stills as rendered."""

from typing import Literal

from veilcam.formats._stored import Stored


class SynthSettings(Stored):
    """The arguments that `synth` or, for the gaze task, `synth_eyes` was called with."""

    task: Literal["action", "gaze"] = "action"
    people: int
    takes: int
    actions: list[str]  # none for gaze
    seconds: float
    fps: int
    width: int
    height: int
    rooms: int | None = None  # None: a new room and camera for each clip
    seed: int

    @property
    def frames(self) -> int:
        """In one take."""
        return round(self.seconds * self.fps)
