"""Pass a file through an optic."""

from functools import partial
from numbers import Integral
from pathlib import Path

from veilcam.core.errors import InputError, printable, warn
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.formats import Measurement, Readings
from veilcam.media import (
    check_pixels,
    footage_output,
    probe,
    read_frames,
    sidecar_path,
    write_array,
    write_frames,
)
from veilcam.optics._optic import Optic
from veilcam.optics._resolve import OpticLike, resolve_optic

_SAME_PROPORTIONS = 0.02


def simulate(
    source: str | Path,
    output: str | Path,
    optic: OpticLike,
    *,
    seed: int = 0,
    size: tuple[int, int] | None = None,
) -> None:
    """Write what a camera with `optic` would have recorded, and a JSON file beside it.

    Input of any length is streamed. A `.npy` output is float32 sRGB in 0..1, of shape
    (frames, height, width, 3), or (frames, patterns) for a single-pixel camera. The JSON file holds
    the spec, the seed and the time of every frame.

    Args:
        source: A video, an image, a folder of numbered frames or a `.npy` array.
        output: Any of the same; for a single-pixel camera, only `.npy`.
        optic: A spec such as `film:layers=10`, a `LinearOptic` object or a PSF array.
        seed: Fixes the noise, and the hardware unless the optic has a seed.
        size: The (width, height) to resize the recording to. By default it keeps its size.

    >>> import tempfile, numpy as np
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/room.npy", np.full((4, 24, 32, 3), 0.5, np.float32))
    ...     simulate(f"{folder}/room.npy", f"{folder}/blurred.npy", "blur:sigma=2")
    ...     np.load(f"{folder}/blurred.npy").shape
    (4, 24, 32, 3)
    """
    source, output = Path(source), Path(output)
    camera, name = resolve_optic(optic, seed=seed)
    if not camera.imaging and output.suffix.lower() != ".npy":
        raise InputError(
            f"{output}: a single-pixel camera records readings, not pictures. "
            "Name a .npy file, and pass that to veilcam reconstruct."
        )
    if size is not None:
        _check_size(size, camera, output)
    info = probe(source)
    destination = footage_output(output, "simulate", Measurement, source, camera.files)

    record = partial(camera.record_resized, size=size[::-1]) if size else camera.record
    frames = record(read_frames(source), seed=seed, clip=source.name)
    if size and abs(size[0] / size[1] * info.height / info.width - 1) > _SAME_PROPORTIONS:
        warn(
            f"is stretched from {info.width} x {info.height}, "
            "so `reconstruct` would misjudge its blur.",
            about=output,
        )
    frames = track(frames, "Simulating", info.frames)
    resolved = (camera.at_source_width(info.width) if size else camera).spec
    stored = Measurement(
        output=printable(output.name),
        spec=printable(shareable_spec(name)),
        resolved_spec=printable(shareable_spec(resolved)),
        seed=seed,
        fps=info.fps,
    )
    if not camera.imaging:
        keys = camera.bucket.model_dump(include={"patterns", "size", "basis"})
        stored = Readings(**dict(stored), **keys, order=camera.bucket.ordering)
    with destination.writing() as draft:
        write = partial(write_frames, fps=info.fps, start=None) if camera.imaging else write_array
        times = write(draft / output.name, frames)
        stored.times = times if output.suffix.lower() in ("", ".npy") else None
        stored.save(draft / sidecar_path(output).name)


def _check_size(size: tuple[int, int], camera: Optic, output: Path) -> None:
    if not camera.imaging:
        raise InputError("A single-pixel camera's size is a key of its spec. Leave --size out.")
    if len(size) != 2 or not all(isinstance(side, Integral) and side > 0 for side in size):
        raise InputError(f"size is {size!r}. Give a width and a height, in whole pixels.")
    check_pixels(output, size[1], size[0])
