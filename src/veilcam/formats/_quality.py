"""How near a picture is to the clear one: through an optic, or rebuilt by an attack."""

from pydantic import BaseModel


class Quality(BaseModel):
    """Means over pictures, on sRGB-coded values."""

    ssim: float
    psnr: float | None  # decibels; None where the pictures are the same
    mse: float  # where white is 255
    lpips: float | None = None  # None without its weights


class FaceMatch(BaseModel):
    """A stock face recogniser, asked whether a picture shows the person in the clear one."""

    recogniser: str
    faces: int  # clear pictures in which it found one
    similarity: float  # mean, between a picture and its clear original
    others: float | None  # the same against other people's originals: the level of chance
    threshold: float  # the similarity from which the recogniser says "same person"
    verified: float  # the share of pictures that reach it
