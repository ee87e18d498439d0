"""Rebuild the scene from a file that was recorded through an optic."""

from functools import partial
from pathlib import Path

from veilcam.attacks.reconstruction._capture import develop, is_lossless, looks_raw
from veilcam.attacks.reconstruction._method import from_reference
from veilcam.attacks.reconstruction._registry import create_method
from veilcam.core.errors import InputError, printable, warn
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.formats import Rebuilt
from veilcam.media import (
    DEFAULT_FPS,
    footage_output,
    probe,
    read_frames,
    sidecar_path,
    write_frames,
)
from veilcam.optics import (
    OpticLike,
    as_recorded,
    read_readings,
    recorded_origin,
    resolve_optic,
    split_variable,
)


def reconstruct(
    measurement: str | Path,
    output: str | Path,
    optic: OpticLike,
    method: str,
    *,
    seed: int = 0,
    coding: str | None = None,
) -> None:
    """Rebuild the scene from a recording, as an attacker would, and write a JSON file beside it.

    Parameters that the method chooses assume the optic's own noise for lossless output of
    `simulate`. For other footage the noise is estimated from the first frame after any fade-in, and
    3% of its contrast is added for errors of calibration.

    Auto-exposure hides the scene's brightness, so the result is as bright as the measurement, or
    darker if its highlights would clip. The gain is fixed for the whole clip.

    Linear input loses the dark level of a `psf` optic, unless that lies above most of the
    measurement, which gives a warning. A `psf` that states no scale takes the one in the
    measurement's JSON file.

    Args:
        measurement: A video, an image, a folder of frames, or a single-pixel camera's readings.
        output: A video, an image, a folder for numbered frames, or a `.npy` file.
        optic: What it was recorded through: a spec, a `LinearOptic` or a PSF array.
        method: A spec such as "wiener:k=0.001", "tv" or "blind-wiener".
        seed: The optic's seed, as given to `simulate`.
        coding: "srgb" or "linear". By default, images of more than 8 bits that veilcam did not
            write are linear.

    >>> import numpy as np, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/blurred.npy", np.random.default_rng(0).random((2, 24, 32, 3)))
    ...     reconstruct(f"{folder}/blurred.npy", f"{folder}/sharp.npy", np.ones((3, 3)), "wiener")
    ...     np.load(f"{folder}/sharp.npy").shape
    (2, 24, 32, 3)
    """
    measurement, output = Path(measurement), Path(output)
    if coding not in (None, "srgb", "linear"):
        raise InputError(f"coding {coding!r} is unknown. Use srgb or linear.")
    camera, spec = resolve_optic(optic, seed=seed)
    origin = recorded_origin(measurement)
    camera = as_recorded(camera, origin)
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
    sidecar = sidecar_path(output)
    if sidecar.resolve() == sidecar_path(measurement).resolve() and output.name != measurement.name:
        raise InputError(
            f"{output}: would share {sidecar.name} with the input {measurement.name}. "
            "Choose a name that differs before the suffix."
        )
    inputs = [*camera.files, *attack.files]
    destination = footage_output(output, "reconstruct", Rebuilt, measurement, inputs)
    resolved = printable(shareable_spec(camera.spec))
    if (
        origin
        and attack.level == "B"
        and shareable_spec(origin.resolved_spec) not in ("", resolved)
    ):
        warn(
            f"was recorded with --optic {shareable_spec(origin.spec)} --seed {origin.seed}, and "
            f"this is --optic {shareable_spec(spec)} --seed {seed}. "
            "Give the same to attack the same hardware.",
            about=measurement,
        )

    coding = coding if camera.imaging else "readings"
    coding = coding or ("linear" if not origin and looks_raw(measurement) else "srgb")
    if coding == "linear":
        frames = from_reference(partial(develop, optic=camera), frames)
    with destination.writing() as draft:
        rebuilt = track(attack.rebuild(frames), "Reconstructing", count)
        times = write_frames(draft / output.name, rebuilt, fps=fps, start=None)
        Rebuilt(
            output=printable(output.name),
            spec=printable(shareable_spec(spec)),
            resolved_spec=resolved,
            seed=seed,
            fps=fps,
            times=times if output.suffix.lower() in ("", ".npy") else None,
            method=printable(shareable_spec(method)),
            description=printable(attack.description),
            measurement=printable(measurement.name),
            coding=coding,
        ).save(draft / sidecar.name)
