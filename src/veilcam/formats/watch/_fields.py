"""The types of field that the settings share."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
)

from veilcam.core.addresses import keep_secret
from veilcam.core.files import expand_home


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / expand_home(str(path))


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    return path


Place = Annotated[Path, AfterValidator(beside_the_file)]
File = Annotated[Place, AfterValidator(_existing)]
Secret = Annotated[str, AfterValidator(keep_secret)]
Name = Annotated[str, Field(min_length=1, max_length=64)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


def check_address(url: str, schemes: tuple[str, str]) -> None:
    """Python's own complaints would quote a part of the password."""
    try:
        given = urlsplit(url)
        usable = given.scheme in schemes and bool(str(given.hostname or "").encode("idna"))
        usable &= given.port != 0 and not re.search(r"[\x00-\x20]", url)
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(
            f"give {schemes[0]}://HOST or {schemes[1]}://HOST, with any / or # in a password "
            "percent-encoded"
        )
