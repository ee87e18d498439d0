"""Watch footage once with `watch`'s own chain, and note when events start under several rules."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from veilcam.core.errors import InputError
from veilcam.formats.watch import CameraSettings, RuleChanges
from veilcam.media import Frame
from veilcam.watch import FILM_REMOVED, Camera, EventDetector, LiveModel, Simulator

_NOTICED_S = 2.0  # within which clear footage raises its health event


class Starts(NamedTuple):
    """What a camera with certain settings raised."""

    seconds: float  # the time of the last frame
    times_s: Mapping[str, Sequence[float]]  # by label, of health events too; absent if never
    sharp_s: float = 0.0  # for which the film counted as removed

    @property
    def clear(self) -> bool:
        """Whether most of the footage was too sharp to have passed the optic."""
        return self.sharp_s > max(0, self.seconds - _NOTICED_S) / 2


def too_sharp(footage: object) -> InputError:
    """Return the refusal of `footage`, most of which is `clear`."""
    return InputError(
        f"{footage}: most of its footage is too sharp to have passed the optic, so watch would "
        "analyse none of that. For clear footage, add --simulate film:layers=10. For thinner film "
        "on purpose, set `sharpest` in the settings file."
    )


def with_rules(camera: CameraSettings, events: Iterable[str], **changes: object) -> CameraSettings:
    """Return `camera` with some keys of the rules of `events` changed, and its other keys kept.

    As in a settings file, this switches on an event that the model leaves off.
    """
    rules = dict(camera.events)
    for event in events:
        stated = rules.get(event, RuleChanges()).model_dump(exclude_unset=True)
        rules[event] = RuleChanges.model_validate(stated | changes)
    return camera.model_copy(update={"events": rules})


def event_starts(
    model: LiveModel,
    variants: Sequence[CameraSettings],
    frames: Iterable[Frame] | None = None,
    simulate: Simulator | None = None,
) -> list[Starts]:
    """Return what each variant of a camera's settings would raise on the same footage.

    Variants that differ in their rules alone share one run of the network.

    Args:
        model: The model that all variants run.
        variants: Settings of one camera, such as those from `with_rules`.
        frames: What the model is given, at its own size and rate. By default, the recording that
            is the first variant's source.
        simulate: The optic through which that recording passes.
    """
    views = [variant.model_dump_json(exclude={"events"}) for variant in variants]
    cameras = {
        view: Camera(variant, model, simulate)
        for view, variant in dict(zip(views, variants, strict=True)).items()
    }
    detectors = [EventDetector(model.settings, variant) for variant in variants]
    times_s: list[dict[str, list[float]]] = [defaultdict(list) for _ in variants]
    seconds, sharp_s = 0.0, dict.fromkeys(cameras, 0.0)
    for frame in cameras[views[0]].source.frames(threading.Event()) if frames is None else frames:
        assert isinstance(frame, Frame)
        seen = {view: camera.observe(frame) for view, camera in cameras.items()}
        for view, observation in seen.items():
            sharp_s[view] += (frame.time - seconds) * (FILM_REMOVED in observation.faults)
        for view, detector, found in zip(views, detectors, times_s, strict=True):
            for event in detector.see(seen[view]):
                if event.type == "start":
                    found[event.label].append(event.time)
        seconds = frame.time
    return [
        Starts(seconds, dict(found), sharp_s[view])
        for view, found in zip(views, times_s, strict=True)
    ]
