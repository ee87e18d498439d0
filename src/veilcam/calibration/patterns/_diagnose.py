"""Diagnostics of a single-pixel camera's matrix (sections 4.7 and 4.9 of SP-VLM)."""

from itertools import islice
from pathlib import Path

import numpy as np
import torch
from scipy.fft import dct
from scipy.stats import entropy
from torch import Tensor

from veilcam.calibration.patterns._plots import save_pattern_plots
from veilcam.core.errors import InputError, printable
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.formats import Isometry, PatternDiagnostics
from veilcam.media import MEDIA_SUFFIXES, read_frames, visible_entries
from veilcam.nn import pick_device
from veilcam.optics import LUMINANCE, create_optic, resampled, to_linear
from veilcam.outputs import Output, described_by

_FIGURES, _PLOTS, _GRAM = "patterns.json", "patterns.png", "gram.npy"
_MAX_PATTERNS = 8192
_MAX_IMAGES = 400
_DIMENSIONS = (16, 64, 256)
_BLOCK_VALUES = 30_000_000


def diagnose_patterns(
    optic: str, *, out: str | Path, pictures: str | Path | None = None, seed: int = 0
) -> PatternDiagnostics:
    """Write the Gram matrix, singular values and isometry constants of a single-pixel camera.

    It takes up to 8,192 patterns. `gram.npy` holds Phi Phi', and `patterns.png` plots the figures
    of `patterns.json`: singular values, effective rank (the exponential of their entropy), spectral
    mass, coherence, and the constants c1 and c2 for growing counts of patterns.

    The constants bound |Phi z|^2 / |z|^2 in subspaces of 16, 64 and 256 dimensions: the lowest
    cosines, and the principal components of up to 400 `pictures`. The nearer c1 / c2 is to 1, the
    better the readings keep distances there.

    Args:
        optic: A spec of `single-pixel` alone.
        out: The folder to write.
        pictures: A folder of images or a video. It adds the subspace of their principal components.
        seed: Fixes the patterns, unless the spec has a seed.

    Returns:
        The figures that were written.
    """
    out, camera = Path(out), create_optic(optic, seed=seed)
    library, device = camera.bucket.library, pick_device()
    count, size = library.count, library.size
    if len(camera.elements) > 1 or count > _MAX_PATTERNS:
        raise InputError(
            f"optic {optic!r}: cannot be diagnosed. Give single-pixel alone, "
            f"with at most {_MAX_PATTERNS} patterns."
        )
    output = Output.folder(
        out,
        "calibrate patterns",
        inputs=[*camera.files, *([Path(pictures)] if pictures else [])],
        recognise=described_by(out / _FIGURES, PatternDiagnostics, _PLOTS, _GRAM),
    )
    subspaces = {"smooth": _smooth(size)}
    if pictures:
        subspaces["pictures"] = _principal(Path(pictures), size)

    starts = range(0, count, step := max(1, _BLOCK_VALUES // size**2))
    blocks = (library.rows(start, min(start + step, count), device) for start in starts)
    gram = torch.cat([library.project(rows) for rows in track(blocks, "Gram matrix", len(starts))])
    singular = torch.linalg.eigvalsh(gram.double()).flip(0).clamp_min(0).sqrt().cpu().numpy()
    lengths = gram.diagonal().sqrt().clamp_min(1e-12)
    found = PatternDiagnostics(
        spec=printable(shareable_spec(camera.spec)),
        sampling_rate=count / size**2,
        coherence=float((gram / lengths / lengths[:, None]).fill_diagonal_(0).abs().max()),
        effective_rank=float(np.exp(entropy(singular))),
        spectral_mass=float(gram.trace()),
        singular_values=singular.tolist(),
        isometry=[
            constants
            for name, basis in subspaces.items()
            for constants in _isometry(name, library.project(basis.to(device)).double())
        ],
    )
    with output.writing() as draft:
        found.save(draft / _FIGURES)
        np.save(draft / _GRAM, gram.cpu().numpy())
        save_pattern_plots(found, gram.cpu().numpy(), draft / _PLOTS)
    return found


def pattern_lines(found: PatternDiagnostics) -> list[str]:
    values = found.singular_values
    return [
        f"sampling rate    {found.sampling_rate:.2%}",
        f"effective rank   {found.effective_rank:.1f} of {len(values)}",
        f"singular values  {values[-1]:.3g} to {values[0]:.3g}",
        f"coherence        {found.coherence:.3f}",
        *(
            f"{bounds.subspace}, {bounds.dimension} dimensions: "
            f"c1 {bounds.c1[-1]:.3g}, c2 {bounds.c2[-1]:.3g}"
            for bounds in found.isometry
        ),
    ]


def _isometry(name: str, readings: Tensor) -> list[Isometry]:
    """From the readings of an orthonormal basis: the extreme eigenvalues of their Gram matrix."""
    available, count = readings.shape
    counts = sorted({round(step) for step in np.geomspace(min(10, count), count, 16).tolist()})
    found = []
    for dimension in sorted({min(wanted, available) for wanted in _DIMENSIONS}):
        parts = (readings[:dimension, :used] for used in counts)
        values = torch.stack([torch.linalg.eigvalsh(part @ part.T) for part in parts]).clamp_min(0)
        c1, c2 = values[:, 0].tolist(), values[:, -1].tolist()
        found.append(Isometry(subspace=name, dimension=dimension, patterns=counts, c1=c1, c2=c2))
    return found


def _smooth(size: int) -> Tensor:
    """The cosines of the lowest frequencies."""
    cosines = torch.from_numpy(dct(np.eye(size), norm="ortho", axis=0)).float()
    places = np.indices((size, size)).reshape(2, -1)
    down, across = places[:, np.argsort((places**2).sum(0), kind="stable")[: _DIMENSIONS[-1]]]
    return cosines[down, :, None] * cosines[across, None]


def _principal(source: Path, size: int) -> Tensor:
    """The directions in which the images differ most."""
    files = _media_files(source) if source.is_dir() else [source]
    files = files[:: 1 + (len(files) - 1) // _MAX_IMAGES or 1]
    frames = (
        frame for file in files for frame in islice(read_frames(file), _MAX_IMAGES // len(files))
    )
    lights = [
        resampled(to_linear(torch.tensor(frame.pixels)) @ torch.tensor(LUMINANCE), size, size)
        for frame in frames
    ]
    if len(lights) > 1:
        rows = torch.stack(lights).flatten(1).double()
        rows -= rows.mean(0)
        powers, mixes = torch.linalg.eigh(rows @ rows.T)
        kept = (powers > 1e-8 * powers[-1].clamp_min(1)).nonzero()[:, 0].flip(0)[: _DIMENSIONS[-1]]
        if len(kept):
            return ((mixes[:, kept] / powers[kept].sqrt()).T @ rows).float().view(-1, size, size)
    raise InputError(f"{source}: holds no two pictures that differ. Name a folder or a video.")


def _media_files(folder: Path) -> list[Path]:
    return [
        file
        for entry in visible_entries(folder)
        for file in (_media_files(entry) if entry.is_dir() else [entry])
        if file.suffix.lower() in MEDIA_SUFFIXES
    ]
