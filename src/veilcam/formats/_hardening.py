"""What `harden` learns: a release encoder or an optic."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from veilcam.formats._stored import Stored


class _Encoder(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CodeSettings(_Encoder):
    name: Literal["code"] = "code"
    width: int = Field(default=8, ge=1, le=256)  # how many numbers the code has
    levels: int = Field(default=2, ge=2, le=256)  # how many values each can take
    adversary: float = Field(default=1.0, ge=0, le=100)  # the attackers' weight in the loss


class ErasureSettings(_Encoder):
    name: Literal["erasure"] = "erasure"


class BdqSettings(_Encoder):
    name: Literal["bdq"] = "bdq"
    adversary: float = Field(default=1.0, ge=0, le=100)  # the attackers' weight in the loss


Release = CodeSettings | ErasureSettings | BdqSettings


class PhaseMask(Stored):
    """A wavefront over the pupil, as Zernike terms of unit RMS in Noll's order."""

    model_config = ConfigDict(allow_inf_nan=False)

    # In micrometres; the fourth is defocus.
    terms_um: list[float] = Field(min_length=1, max_length=350)


class DesignedOptic(Stored):
    spec: str  # the files that it names are relative to this file
    files: dict[str, str]  # by name, what each of the other files is
