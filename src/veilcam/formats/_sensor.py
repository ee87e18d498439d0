"""What results say of the sensor that a study's optics share."""

from pydantic import BaseModel


class SensorSummary(BaseModel):
    description: str  # the next seven, in words
    electrons: float  # from white, in one pixel of a frame 1920 pixels wide
    read_noise: float  # electrons, RMS
    noise: bool
    bits: int
    auto_exposure: bool
    pixels: int | None = None  # across the frame; None for as many as the footage has
    grey: bool = False
    exceptions: dict[str, str] = {}  # an optic -> what records it instead, in words
