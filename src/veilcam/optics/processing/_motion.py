"""Sensors that send only what changes. Mid grey stands for no change, as in every first frame."""

import torch
from pydantic import Field
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.optics._colour import LUMINANCE, to_linear
from veilcam.optics._sensor import straight_through
from veilcam.optics.processing._step import Step, Stream

_DARK = 0.01  # added to linear light, so that one level near black is no event


class Difference(Step):
    """Each frame minus the one before it, so that only what changes is recorded.

    y_t = 1/2 + quantise(clip((x_t - x_(t-1)) / limit, -1, 1)) / 2, in coded values.

    Mid grey stands for no change, and fills the first frame; a still is refused. With 3 levels, a
    change counts from half of `limit`. Noise and a change of exposure count as changes too. A model
    that drops frames takes the differences between those that it keeps.

    Whoever adds the frames up gets back what has moved, so this alone does not hide a person.
    """

    name = "difference"
    motion_only = True
    levels: int = Field(
        255, ge=3, le=65535, description="The levels from black to white, an odd number."
    )
    limit: float = Field(
        0.25,
        gt=0,
        le=1,
        description="The rise in a coded value that gives white; as large a fall gives black.",
    )

    def check(self) -> None:
        if self.levels % 2 == 0:
            raise InputError(
                f"optic {self.name!r}: {self.levels} levels have none for no change. "
                "Give an odd number."
            )

    def start(self, fps: float, sensor_pixels: int | None) -> Stream:
        last: Tensor | None = None
        each_way = self.levels // 2

        def differences(frames: Tensor) -> Tensor:
            nonlocal last
            change = frames.diff(dim=0, prepend=frames[:1] if last is None else last) / self.limit
            last = frames[-1:]
            rounded = (change.clamp(-1, 1) * each_way).round() / each_way
            return (1 + straight_through(change, rounded)) / 2

        return differences


class Events(Step):
    """An event camera that is read out once a frame.

    A pixel is white if its log luminance has risen by `threshold` since its last event, black if it
    has fallen, and otherwise mid grey. The logarithm is taken after 1% of white is added, to keep
    dark pixels quiet. A still is refused. As with `difference`, adding the frames up gives back
    what has moved.
    """

    name = "events"
    motion_only = True
    threshold: float = Field(
        0.15,
        gt=0,
        description="The change in the natural logarithm of luminance that makes an event.",
    )

    def start(self, fps: float, sensor_pixels: int | None) -> Stream:
        reference: Tensor | None = None

        def events(frames: Tensor) -> Tensor:
            nonlocal reference
            light = to_linear(frames).expand(-1, 3, -1, -1)
            luminance = torch.tensordot(light, light.new_tensor(LUMINANCE), ([1], [0]))
            signs = []
            for level in (luminance + _DARK).log():
                reference = level if reference is None else reference
                change = (level - reference) / self.threshold
                fired = change.abs() >= 1
                signs.append(straight_through(change, change.sign() * fired))
                reference = torch.where(fired, level, reference)
            return (1 + torch.stack(signs)[:, None]) / 2

        return events
