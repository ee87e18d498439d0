"""From a planned shot to a room with figures in it."""

from dataclasses import dataclass, replace

from veilcam.synth._geometry import Array
from veilcam.synth._streams import stream
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._figures import Figure, draw_figure
from veilcam.synth.scene._rooms import Room
from veilcam.synth.stills._plan import Shot
from veilcam.synth.stills._staging import stage
from veilcam.synth.stills._washrooms import draw_washroom


@dataclass(frozen=True, eq=False)
class Tableau:
    room: Room
    figures: list[Body]  # each with what it holds
    scenery: list[Body]


def compose(shot: Shot, seed: int, index: int) -> Tableau:
    """Rooms and figures have streams of their own, which the activity does not touch."""
    figures = []
    if shot.person is not None:
        figures.append(draw_figure(stream(seed, "figure", shot.person), shot.person))
    strangers = stream(seed, "strangers", index)
    figures += [draw_figure(strangers) for _ in range(shot.people - 1)]
    figures = [_plainly_clothed(figure) for figure in figures]
    rooms, poses = stream(seed, "washroom", index), stream(seed, "poses", index)
    while True:
        washroom = draw_washroom(rooms, shot.scene)
        if staged := stage(poses, washroom, shot.activity, figures):
            posed, scenery = staged
            return Tableau(washroom.room, [actor.with_props for actor in posed], scenery)


def _plainly_clothed(figure: Figure) -> Figure:
    """Cloth of a skin's hue would look bare, so its red and blue are exchanged."""

    def unlike_skin(colour: Array) -> Array:
        red, green, blue = colour
        return colour[::-1] if red > 0.9 * green and red > blue and green > 0.7 * blue else colour

    top, trousers = unlike_skin(figure.top_colour), unlike_skin(figure.trouser_colour)
    return replace(figure, top_colour=top, trouser_colour=trousers)
