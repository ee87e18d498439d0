"""What results say of the sensor that a study's optics share."""

from pydantic import BaseModel


class SensorSummary(BaseModel):
    description: str  # the sensor in words
    electrons: float  # from white, in one pixel of a frame 1920 pixels wide
    read_noise: float  # electrons, RMS
    noise: bool  # whether shot and read noise are added
    bits: int  # the depth to which values are quantised
    auto_exposure: bool  # whether a gain brings the frame's mean to 18% grey
    pixels: int | None = None  # across the frame; None for as many as the footage has
    grey: bool = False
    exceptions: dict[str, str] = {}  # by optic, what records it instead, in words
