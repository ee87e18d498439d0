"""Which distractors an episode has."""

from dataclasses import dataclass, replace

from veilcam.synth.episodes.distractors import _glows as glows
from veilcam.synth.episodes.distractors import _things as things
from veilcam.synth.episodes.distractors._belongings import blanket, walking_aid
from veilcam.synth.episodes.distractors._pets import pet
from veilcam.synth.episodes.distractors._setting import Prop, Setting
from veilcam.synth.scene._rooms import Room

_LONG_S = 60
_CROWDED = 2.5  # times as much turns up in a long recording, or in one of nobody


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Everything but the people."""

    room: Room
    props: list[Prop]
    glows: list[glows.Glow]


def draw_surroundings(setting: Setting) -> tuple[Surroundings, Surroundings]:
    """During the episode, and at some earlier time when nobody was there."""
    rng = setting.rng
    odds = _CROWDED if setting.end_s - setting.begin_s > _LONG_S or not setting.stories else 1

    def has(share: float) -> bool:
        return rng.random() < share * odds

    pieces, fixtures = list(setting.room.pieces), []
    lights = [glows.lamp(setting) for _ in range(2) if rng.random() < 0.3]
    for make in (things.curtain, things.door):
        if has(0.09):
            piece, prop = make(setting)
            pieces.append(piece)
            fixtures.append(prop)
    if has(0.1):
        lights.append(glows.sun(setting))
    if has(0.12):
        piece, glow = glows.screen(setting)
        pieces.append(piece)
        lights.append(glow)

    shares = {pet: 0.14, things.dropped: 0.1, things.left_lying: 0.15}
    props = [make(setting) for make, share in shares.items() if has(share)]
    if setting.stories:
        aid = walking_aid(setting) if has(0.1) else None
        cover = blanket(setting) if rng.random() < 0.4 else None
        props += filter(None, (aid, cover))
    taken_away = [things.left_lying(setting)] if has(0.08) else []
    room = replace(setting.room, pieces=pieces)
    earlier_room = things.rearranged(setting, room) if has(0.12) else room
    return (
        Surroundings(room, fixtures + props, lights),
        Surroundings(earlier_room, fixtures + taken_away, lights),
    )
