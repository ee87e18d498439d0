"""Reading and writing the JSON files that carry a format number."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from veilcam.core.errors import InputError
from veilcam.core.files import write_text


class Stored(BaseModel):
    """A JSON file. A subclass raises the default of `format` when its meaning changes."""

    format: int = 1

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            text = path.read_bytes().decode("utf-8-sig")
            found = Stored.model_validate_json(text).format
            if found > cls.model_fields["format"].default:
                raise InputError(f"{path}: format {found} is from a newer veilcam. Upgrade it.")
            return cls.model_validate_json(text)
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path}: cannot be read ({error}). Check the path.") from error
        except ValidationError as error:
            raise InputError(
                f"{path}: damaged ({explain(error)}). Restore it or make it again."
            ) from error


def explain(error: ValidationError) -> str:
    """Pydantic's complaints on one line, without its links."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors()
    )
