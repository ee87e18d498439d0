"""Rebuild the scene from a file that was recorded through an optic."""

from functools import partial
from pathlib import Path

from veilcam._errors import InputError, printable, warn
from veilcam._files import check_writable, refuse_to_overwrite
from veilcam._progress import track
from veilcam.attacks._capture import develop, is_lossless, looks_raw
from veilcam.attacks._method import from_reference
from veilcam.attacks._methods import create_method
from veilcam.formats import Rebuilt
from veilcam.media import probe, read_frames, sidecar_path, write_frames
from veilcam.media._frame import DEFAULT_FPS
from veilcam.optics import create_optic, read_readings, recorded_origin
from veilcam.optics._arrays import split_variable


def reconstruct(
    measurement: str | Path,
    output: str | Path,
    optic: str,
    method: str,
    *,
    seed: int = 0,
    coding: str | None = None,
) -> None:
    """Write what `method` rebuilds from `measurement`, and a JSON file beside it.

    `output` is a video, an image, a folder for numbered frames, or `.npy`. `coding` is "srgb" or
    "linear"; by default, pictures of more than 8 bits that veilcam did not write are linear.
    """
    measurement, output = Path(measurement), Path(output)
    if coding not in (None, "srgb", "linear"):
        raise InputError(f"coding {coding!r} is unknown. Use srgb or linear.")
    camera = create_optic(optic, seed=seed)
    origin = recorded_origin(measurement)
    if camera.imaging:
        info = probe(measurement)
        frames, fps, count = read_frames(measurement), info.fps, info.frames
    elif coding:
        raise InputError(f"{measurement}: readings have no coding. Leave that option out.")
    else:
        frames, count = read_readings(measurement, camera), None
        measurement, fps = split_variable(measurement)[0], origin.fps if origin else DEFAULT_FPS
    exact = origin is not None and is_lossless(measurement) and coding != "linear"
    attack = create_method(method, camera, exact=exact)
    _check_output(output, measurement, [*camera.files, *attack.files])
    if origin and attack.level == "B" and origin.resolved_spec not in ("", printable(camera.spec)):
        warn(
            f"{measurement}: was recorded with --optic {origin.spec} --seed {origin.seed}, and "
            f"this is --optic {optic} --seed {seed}. Give the same to attack the same hardware."
        )

    coding = coding if camera.imaging else "readings"
    coding = coding or ("linear" if not origin and looks_raw(measurement) else "srgb")
    if coding == "linear":
        frames = from_reference(partial(develop, optic=camera), frames)
    times = write_frames(output, track(attack.rebuild(frames), "Reconstructing", count), fps=fps)
    Rebuilt(
        output=printable(output.name),
        spec=printable(optic),
        resolved_spec=printable(camera.spec),
        seed=seed,
        fps=fps,
        times=times if output.suffix.lower() in ("", ".npy") else None,
        method=printable(method),
        description=printable(attack.description),
        measurement=printable(measurement.name),
        coding=coding,
    ).save(sidecar_path(output))


def _check_output(output: Path, measurement: Path, other_inputs: list[Path]) -> None:
    sidecar = sidecar_path(output)
    for target in (output, sidecar):
        refuse_to_overwrite(target, [measurement, *other_inputs])
        check_writable(target)
    if sidecar.resolve() == sidecar_path(measurement).resolve():
        raise InputError(
            f"{output}: would share {sidecar.name} with the input {measurement.name}. "
            "Choose a name that differs before the suffix."
        )
    if measurement.is_dir() and output.resolve().parent == measurement.resolve():
        raise InputError(f"{output}: lies among the input's frames. Choose another folder.")
    # A measurement's JSON is no earlier output of this command, so it and its footage stay.
    Rebuilt.refuse_to_replace_others(sidecar)
    if sidecar.exists():
        Rebuilt.load(sidecar).refuse_if_of_another(sidecar, output)
