"""The JSON files of replay-and-capture: beside the joined video, and among the cut clips."""

from pydantic import BaseModel, Field

from veilcam.formats._stored import Stored


class ShownClip(BaseModel):
    row: int = Field(ge=1)  # of the data set, from 1
    source: str  # the row's file, relative to the data set
    first_frame: int = Field(ge=0)  # in the joined video
    frames: int = Field(ge=1)
    # Whether its first picture is dark; a mark is bright where it meets one, and dark elsewhere.
    starts_dark: bool
    ends_dark: bool  # whether its last picture is dark
    cells: dict[str, str]  # for labels.csv


class ReplayManifest(Stored):
    """Mark n stands before `clips[n]`, and one more after the last."""

    video: str  # the joined video's name
    fps: float = Field(gt=0, allow_inf_nan=False)
    key: str  # each mark flashes a word of bits, and the words follow from this
    bits: int = Field(ge=20, le=62)  # the length of a word
    beat_frames: int = Field(ge=1)  # the frames in one beat; a bit lasts one beat or two
    delimiter: str = Field(pattern="^[,;]$")  # a semicolon where cells have decimal commas
    clips: list[ShownClip] = Field(min_length=1)

    @property
    def beat_s(self) -> float:
        return self.beat_frames / self.fps


class CutClip(BaseModel):
    row: int  # of the data set, from 1
    path: str  # relative to the folder
    start: float  # seconds in the recording, of the first frame
    end: float  # of the first frame that is not included


class LeftOut(BaseModel):
    row: int  # of the data set, from 1
    source: str  # the row's file, relative to the data set
    reason: str


class ReplayCut(Stored):
    """Where each clip was found in the recording, or why it was not."""

    recording: str  # the name of the file that was cut
    clips: list[CutClip]
    left_out: list[LeftOut]  # the clips that could not be cut out
