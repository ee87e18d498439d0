"""Pass a file through an optic."""

from pathlib import Path

from veilcam._errors import InputError, printable
from veilcam._files import check_writable, refuse_to_overwrite
from veilcam._progress import track
from veilcam.formats import Measurement
from veilcam.media import probe, read_frames, sidecar_path, write_frames
from veilcam.optics._optic import create_optic


def simulate(source: str | Path, output: str | Path, optic: str, *, seed: int = 0) -> None:
    """Write what a camera with `optic` would have recorded, and a JSON file beside it.

    `output` is a video, an image, a folder for numbered frames, or `.npy`.
    """
    source, output = Path(source), Path(output)
    camera = create_optic(optic, seed=seed)
    info = probe(source)
    sidecar = sidecar_path(output)
    for target in (output, sidecar):
        refuse_to_overwrite(target, [source, *camera.files])
        check_writable(target)
    _refuse_anothers_sidecar(sidecar, output, source)

    frames = camera.record(read_frames(source), seed=seed, clip=source.name)
    times = write_frames(output, track(frames, "Simulating", info.frames), fps=info.fps)
    holds_times = output.suffix.lower() not in ("", ".npy")
    Measurement(
        output=printable(output.name),
        spec=printable(optic),
        resolved_spec=printable(camera.spec),
        seed=seed,
        fps=info.fps,
        times=None if holds_times else times,
    ).save(sidecar)


def _refuse_anothers_sidecar(sidecar: Path, output: Path, source: Path) -> None:
    Measurement.refuse_to_replace_others(sidecar)
    if not sidecar.exists():
        return
    earlier = Measurement.load(sidecar)
    described = earlier.described(sidecar)
    if described is None:
        refuse_to_overwrite(sidecar, [sidecar_path(source)])
    elif described.exists() and not earlier.describes(sidecar, output):
        raise InputError(
            f"{output}: would replace {sidecar.name}, which describes {described.name}. "
            "Choose a name that differs before the suffix."
        )
