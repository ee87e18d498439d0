"""The record of a run: what it takes to repeat it, or to tell that two runs are alike."""

from pydantic import BaseModel, JsonValue


class RunRecord(BaseModel):
    """It is shared with the results, so it holds no path of the data.

    Attributes:
        version: Of veilcam.
        seed: It fixed everything that is random.
        options: Every option, with the defaults, and the optics or layers.
        data_digest: A SHA-256 of the labels and of the recordings' or features' content, in the
            order of the rows. It does not depend on where the files lie.
        command: The command that repeats the run, with a word in capitals, such as DATA, in the
            place of each input and of the output. None if Python objects took part.
    """

    version: str  # the version of veilcam
    seed: int
    options: dict[str, JsonValue]
    data_digest: str
    command: str | None
