"""The schema of synth.json, which marks a folder of clips or stills as rendered."""

from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from veilcam.formats._stored import Stored


class SynthSettings(Stored):
    """The arguments of `synth`, `synth_eyes` (gaze) or `synth_stills` (describe)."""

    task: Literal["action", "gaze", "describe"] = "action"
    people: int
    takes: int  # the clips of each person doing each action; for gaze, each person's sequences
    actions: list[str]  # empty for gaze and describe
    seconds: float  # the length of a take
    fps: int
    width: int
    height: int
    rooms: int | None = None  # None: a new room and camera for each clip
    seed: int
    images: int | None = None  # describe only, where a take is one frame
    motions: dict[str, list[str]] | None = None  # the names of each label's captured takes
    whole_takes: bool | None = None  # whether a clip lasts as its take does, up to `seconds`

    @model_serializer(mode="wrap")
    def _without_unused(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        keys: dict[str, Any] = dump(self)
        for name in ("images", "motions", "whole_takes"):
            if getattr(self, name) is None:
                keys.pop(name, None)
        return keys

    @property
    def frames(self) -> int:
        """In one take."""
        return round(self.seconds * self.fps)
