"""From a folder of captures to a profile."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from veilcam.calibration import _points as points
from veilcam.calibration._captures import PLOTS_SUFFIX, Capture, find_captures
from veilcam.calibration._disc import measure_glare
from veilcam.calibration._edge import Edge, measure_edge
from veilcam.calibration._fusion import Shot, fuse, read_shot
from veilcam.calibration._plots import PLOT_SOFTWARE, save_plots
from veilcam.calibration._targets import PLACES, POINT_DIAMETER
from veilcam.calibration._white import less_shading, measure_transmittance
from veilcam.core.errors import InputError, noting_warnings, shareable, warn
from veilcam.formats import CameraProfile, PointSpread
from veilcam.media import is_made_by
from veilcam.outputs import Output

Result = TypeVar("Result")

_STAND_IN_MTF50 = 15.0  # to check the points even when the edge is unusable


def calibrate(captures: str | Path, *, out: str | Path) -> CameraProfile:
    """Measure a camera from its captures of the targets.

    Everything is measured in linear light. MTF50 comes from the slanted edge, between the levels a
    tenth of the width to each side. Glare is the centre of the black disc over the white ring
    around it. Videos are averaged over their first 64 frames, and captures over 1920 pixels are
    binned.

    Several captures of one target are fused, and refused if the camera moved between them.
    Exposures come from names such as `_8ms`, `_250us` and `_0.5s`, from EXIF, or from the pixels
    that two captures both hold. A capture takes the dark frame of its own exposure, else of its own
    suffix, else the plain `dark`. A point with over a fifth of its light clipped is not measured.

    Args:
        captures: A folder of images or videos, each named after the target that it shows.
        out: The JSON file for the profile. Its plots are saved beside it.

    Returns:
        The profile, which the optic `profile:file=...` simulates.
    """
    folder, out = Path(captures), Path(out)
    with noting_warnings() as said:
        found = find_captures(folder)
        plots = out.with_suffix(PLOTS_SUFFIX)
        output = Output.files(
            out,
            plots,
            "calibrate measure",
            inputs=[capture.path for group in found.values() for capture in group],
            recognise=partial(_earlier_files, out, plots),
        )
        profile = _measure(_CaptureReader(folder, found))
    # A profile travels with models, so it names targets and not files.
    targets = {str(capture.path): target for target in found for capture in found[target]}
    profile.warnings = [
        f"{targets[notice.about]}: {notice.message}" if notice.about in targets else line
        for notice, line in zip(said, shareable(said), strict=True)
    ]
    with output.writing() as draft:
        save_plots(profile, draft / plots.name)
        profile.save(draft / out.name)
    return profile


def _earlier_files(profile: Path, plots: Path) -> list[str]:
    if profile.exists():
        CameraProfile.load(profile)
    return [profile.name, plots.name] if is_made_by(plots, PLOT_SOFTWARE) else [profile.name]


class _CaptureReader:
    """Reads one target at a time, and collects every problem so that all are told at once."""

    def __init__(self, folder: Path, found: dict[str, list[Capture]]) -> None:
        self.folder, self.found = folder, found
        self.problems: list[str] = []
        self.sizes: dict[Path, tuple[int, int]] = {}
        self._darks = self._shots("dark")

    def fused(self, target: str) -> Shot | None:
        shots = self._shots(target)
        darks = {dark.capture: dark for dark in self._darks}
        return self.attempt(lambda *_: fuse(shots, darks), *shots, *self._darks) if shots else None

    def attempt(self, method: Callable[..., Result], *shots: Shot | None) -> Result | None:
        """None if a shot is absent or of another size, or if `method` finds fault with one."""
        if all(shots) and len({shot.size for shot in shots if shot}) == 1:
            with self._noting_problems():
                return method(*shots)
        return None

    def raise_problems(self) -> None:
        usual = Counter(self.sizes.values()).most_common(1)
        self.problems += [
            "{}: is {} x {}, and the others {} x {}. Take all at one size.".format(
                path, *size, *usual[0][0]
            )
            for path, size in self.sizes.items()
            if size != usual[0][0]
        ]
        if self.problems:
            raise InputError("\n  ".join([f"{self.folder}: cannot be measured.", *self.problems]))

    def _shots(self, target: str) -> list[Shot]:
        shots = []
        for capture in self.found.get(target, []):
            with self._noting_problems():
                shots.append(read_shot(capture))
                self.sizes[capture.path] = shots[-1].size
        return shots

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))


def _measure(reader: _CaptureReader) -> CameraProfile:
    reader.problems += [
        f"{target}: is missing. Capture {target}.png, from `veilcam calibrate targets`, and save "
        f"it here as {target}.jpg or in any other image or video format."
        for target in ("edge", "disc")
        if target not in reader.found
    ]
    if "white-bare" in reader.found and "white" not in reader.found:
        warn("has white-bare but no white, so transmittance is not measured.", about=reader.folder)
    white = reader.fused("white")
    edge = reader.attempt(measure_edge, less_shading(reader.fused("edge"), white))
    glare = reader.attempt(measure_glare, less_shading(reader.fused("disc"), white))
    passed = reader.attempt(measure_transmittance, white, reader.fused("white-bare"))
    find_spot = partial(points.find_spot, mtf50=edge.mtf50.value if edge else _STAND_IN_MTF50)
    spots = {place: reader.attempt(find_spot, reader.fused(f"point-{place}")) for place in PLACES}
    reader.raise_problems()
    assert edge and glare

    width, height = next(iter(reader.sizes.values()))
    return CameraProfile(
        width=width,
        height=height,
        mtf50=edge.mtf50,
        mtf=list(zip(edge.frequencies[::2].round(2), edge.mtf[::2].round(4), strict=True)),
        glare=glare[0],
        glare_rgb=tuple(glare[1]),
        transmittance=passed[0] if passed else None,
        transmittance_rgb=tuple(passed[1]) if passed else None,
        edge_psf=points.round_spread(edge),
        psfs=_psfs({place: spot for place, spot in spots.items() if spot}, edge),
    )


def _psfs(spots: dict[str, points.Spot], edge: Edge) -> dict[str, PointSpread]:
    centre = spots.get("centre")
    diameter = points.source_diameter(centre, edge) if centre else POINT_DIAMETER
    return {place: points.point_spread(spot, diameter, edge) for place, spot in spots.items()}
