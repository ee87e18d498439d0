"""Level A: Wiener deconvolution by an attacker who has only the footage."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from veilcam.attacks.reconstruction._method import Method, as_frames, batches, from_reference
from veilcam.media import Frame
from veilcam.optics import to_linear, to_srgb
from veilcam.solvers import blind_wiener, estimate_mtf, estimate_veil


class BlindWiener(Method):
    """Estimates a round blur kernel and a veil from the footage, and undoes both.

    The MTF M is taken to be what turns a natural spectrum, 1 / f^2.4, into that of the first frame.
    The filter is M / (M^2 + noise / signal + k (1 - M)). An even veil is then subtracted, until the
    darkest 0.5% of each colour is a tenth of its mean.
    """

    name = "blind-wiener"
    level = "A"
    k: float = Field(
        0.03, gt=0, description="The strength of the regularisation. More gives a smoother image."
    )

    @property
    def description(self) -> str:
        return f"Wiener filter (K = {self.k:g}), with kernel and veil estimated from each clip"

    def rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return from_reference(self._rebuild, frames)

    def _rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        spectrum = veil = None
        for times, coded in batches(frames):
            light = to_linear(coded)
            # The first frame fixes both, so that frame differences show only the scene.
            spectrum = spectrum or estimate_mtf(light[:1])
            sharp = blind_wiener(light, *spectrum, self.k)
            veil = estimate_veil(sharp[:1]) if veil is None else veil
            clear = (sharp - veil * sharp.mean((2, 3), keepdim=True)) / (1 - veil)
            yield from as_frames(times, to_srgb(clear))
