"""The output of a command that turns footage into footage, with a sidecar."""

from collections.abc import Iterable
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.formats import Measurement
from veilcam.media._paths import sidecar_path
from veilcam.media._write import FRAME_NAME
from veilcam.outputs import Output, not_newer_than


def footage_output(
    path: Path, command: str, kind: type[Measurement], source: Path, others: Iterable[Path]
) -> Output:
    """Raise now if `command` may not write `path` and its sidecar.

    Args:
        path: A video, an image, an array or a folder of frames.
        command: The one that writes it.
        kind: Of the sidecar.
        source: The footage that is read.
        others: Any other files that are read.
    """
    if source.is_dir() and path.resolve().parent == source.resolve():
        raise InputError(f"{path}: lies among the input's frames. Choose another folder.")
    sidecar = sidecar_path(path)

    def earlier() -> list[str]:
        stored = kind.load(sidecar)
        described = stored.described(sidecar)
        if described is None:
            return []
        if described.is_dir():
            numbers = range(len(stored.times or ()))
            frames = (f"{described.name}/{FRAME_NAME.format(number)}" for number in numbers)
            return not_newer_than(sidecar, frames)
        return not_newer_than(sidecar, [described.name])

    return Output.files(path, sidecar, command, inputs=[source, *others], recognise=earlier)
