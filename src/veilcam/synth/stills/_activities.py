"""Which activities each scene has: Table 3 of the SP-VLM paper."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from veilcam.synth.stills import _abnormal as abnormal
from veilcam.synth.stills import _normal as normal
from veilcam.synth.stills._roles import Act
from veilcam.synth.stills._washrooms import CHANGING_ROOM, RESTROOM, SCENES, SHOWER, Washroom


@dataclass(frozen=True)
class Activity:
    label: str
    draw: Callable[[Generator, Washroom], Act]
    scenes: tuple[str, ...]
    actors: int = 1


NOBODY = Activity("nobody is there", lambda rng, washroom: Act([]), SCENES, actors=0)
NORMAL = (
    Activity("using a toilet stall", normal.use_stall, (RESTROOM,)),
    Activity("washing hands", normal.wash_hands, (RESTROOM,)),
    Activity("tidying clothes", normal.tidy_clothes, (RESTROOM,)),
    Activity("applying makeup", normal.apply_makeup, (RESTROOM,)),
    Activity("standing near the entrance", normal.stand_at_entrance, (RESTROOM,)),
    Activity("changing clothes", normal.change_clothes, (CHANGING_ROOM,)),
    Activity("trying on garments", normal.try_on, (CHANGING_ROOM,)),
    Activity("looking in a mirror", normal.look_in_mirror, (CHANGING_ROOM,)),
    Activity("brief conversation", normal.converse, (CHANGING_ROOM, SHOWER), actors=2),
    Activity("showering", normal.shower, (SHOWER,)),
    Activity("scrubbing oneself", normal.scrub, (SHOWER,)),
    Activity("standing under the shower", normal.stand_under_shower, (SHOWER,)),
)
ABNORMAL = (
    Activity("facility vandalism", abnormal.damage, (RESTROOM,)),
    Activity("collapse due to illness", abnormal.collapse, (RESTROOM, SHOWER)),
    Activity("drug-related behavior", abnormal.take_drugs, (RESTROOM,)),
    Activity("covert photographing", abnormal.photograph, (RESTROOM, SHOWER)),
    Activity("physical fighting", abnormal.fight, SCENES, actors=2),
    Activity("shoplifting", abnormal.shoplift, (CHANGING_ROOM,)),
    Activity("facility damage", abnormal.damage, (CHANGING_ROOM, SHOWER)),
    Activity("harassing postures", abnormal.harass, (CHANGING_ROOM, SHOWER), actors=2),
)
