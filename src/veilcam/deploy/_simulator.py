"""An optic in the form that `watch` can be handed."""

from collections.abc import Iterable, Iterator

from veilcam.core.errors import InputError
from veilcam.formats import LiveSettings
from veilcam.media import Frame
from veilcam.optics import create_optic, with_sensor
from veilcam.watch import Simulator


def simulator(spec: str, model: LiveSettings) -> Simulator:
    """Return a function to pass clear frames through `spec`, if it suits `model`."""
    optic = create_optic(spec, seed=model.seed)
    if model.sensor and spec == model.optic:
        optic = with_sensor(optic, model.sensor)
    if (None if optic.imaging else optic.bucket.patterns) != model.patterns:
        raise InputError(f"{spec}: does not give what the model takes. Simulate {model.optic}.")

    def simulate(frames: Iterable[Frame], width: int, name: str) -> Iterator[Frame]:
        return optic.at_source_width(width).record(frames, seed=model.seed, clip=name)

    return simulate
