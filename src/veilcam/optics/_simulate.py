"""Pass a file through an optic."""

from collections.abc import Iterator
from functools import partial
from numbers import Integral
from pathlib import Path

from veilcam._errors import InputError, printable, warn
from veilcam._files import check_writable, refuse_to_overwrite, staged
from veilcam._progress import track
from veilcam.formats import Measurement, Readings
from veilcam.media import Frame, probe, read_frames, sidecar_path, write_frames
from veilcam.media._frame import check_pixels
from veilcam.media._write import _write_array
from veilcam.optics._optic import Optic, create_optic

_SAME_PROPORTIONS = 0.02


def simulate(
    source: str | Path,
    output: str | Path,
    optic: str,
    *,
    seed: int = 0,
    size: tuple[int, int] | None = None,
) -> None:
    """Write what a camera with `optic` would have recorded, and a JSON file beside it.

    `output` is a video, an image, a folder for numbered frames, or `.npy`; for a single-pixel
    camera, only `.npy`. With `size`, as (width, height), the recording is resized to that.
    """
    source, output = Path(source), Path(output)
    camera = create_optic(optic, seed=seed)
    if not camera.imaging and output.suffix.lower() != ".npy":
        raise InputError(
            f"{output}: a single-pixel camera records readings, not pictures. "
            "Name a .npy file, and pass that to veilcam reconstruct."
        )
    if size is not None:
        _check_size(size, camera, output)
    info = probe(source)
    sidecar = sidecar_path(output)
    for target in (output, sidecar):
        refuse_to_overwrite(target, [source, *camera.files])
        check_writable(target)
    _refuse_anothers_sidecar(sidecar, output, source)

    record = partial(camera.record_resized, size=size[::-1]) if size else camera.record
    frames = record(read_frames(source), seed=seed, clip=source.name)
    if size and abs(size[0] / size[1] * info.height / info.width - 1) > _SAME_PROPORTIONS:
        warn(
            f"{output}: is stretched from {info.width} x {info.height}, "
            "so `reconstruct` would misjudge its blur."
        )
    frames = track(frames, "Simulating", info.frames)
    times = (
        write_frames(output, frames, fps=info.fps)
        if camera.imaging
        else _write_readings(output, frames)
    )
    holds_times = output.suffix.lower() not in ("", ".npy")
    stored = Measurement(
        output=printable(output.name),
        spec=printable(optic),
        resolved_spec=printable((camera.at_source_width(info.width) if size else camera).spec),
        seed=seed,
        fps=info.fps,
        times=None if holds_times else times,
    )
    if not camera.imaging:
        keys = camera.bucket.model_dump(include={"patterns", "size", "basis"})
        stored = Readings(**dict(stored), **keys, order=camera.bucket.ordering)
    stored.save(sidecar)


def _check_size(size: tuple[int, int], camera: Optic, output: Path) -> None:
    if not camera.imaging:
        raise InputError("A single-pixel camera's size is a key of its spec. Leave --size out.")
    if len(size) != 2 or not all(isinstance(side, Integral) and side > 0 for side in size):
        raise InputError(f"size is {size!r}. Give a width and a height, in whole pixels.")
    check_pixels(output, size[1], size[0])


def _write_readings(output: Path, frames: Iterator[Frame]) -> list[float]:
    with staged(output) as draft:
        times = _write_array(draft, frames)
    return [time - times[0] for time in times]


def _refuse_anothers_sidecar(sidecar: Path, output: Path, source: Path) -> None:
    Measurement.refuse_to_replace_others(sidecar)
    if not sidecar.exists():
        return
    earlier = Measurement.load(sidecar)
    if earlier.described(sidecar) is None:
        refuse_to_overwrite(sidecar, [sidecar_path(source)])
    earlier.refuse_if_of_another(sidecar, output)
