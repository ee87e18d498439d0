"""Measure masks and presence with the starter, on rendered rooms behind ten layers of film.

python benchmarks/zones.py
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from veilcam.media import Frame, write_frames
from veilcam.optics import create_optic
from veilcam.synth._geometry import Place
from veilcam.synth.episodes import Episode, draw_episode
from veilcam.synth.episodes._falling import trip_or_slip
from veilcam.synth.episodes._life import Life
from veilcam.synth.episodes._lighting import draw_looks
from veilcam.synth.episodes._moves import resting
from veilcam.synth.episodes._sets import draw_adult, draw_set
from veilcam.synth.episodes._viewpoints import seen, with_camera
from veilcam.synth.motions._upright import stand
from veilcam.synth.scene._rooms import Room
from veilcam.watch import STARTER, Camera, CameraSettings, LiveModel
from veilcam.watch.detection._observer import Observation

FALLS, ROOMS = 5, range(100, 124)
SCREEN = (45 / 128, 5 / 96, 77 / 128, 25 / 96)
MODEL, FILM = LiveModel(STARTER), create_optic("film:layers=10")
FPS = MODEL.settings.max_fps  # these frames pass no source, which would drop the surplus
STILL_FRAMES = round(10 * FPS)


def filmed(pictures: Iterable[np.ndarray]) -> list[Frame]:
    return list(FILM.record(Frame(index / FPS, pixels) for index, pixels in enumerate(pictures)))


def raised(frames: list[Frame], still_s: int = 0, **settings: Any) -> set[str]:
    """Return the labels that start, in the frames and in `still_s` seconds of stillness after."""
    with TemporaryDirectory() as folder:  # a camera needs a source, though this one is not read
        write_frames(clip := Path(folder, "clip.mp4"), frames[:2], fps=FPS)
        camera = Camera(CameraSettings(source=str(clip), **settings), MODEL, None)
    still = np.equal(MODEL.settings.labels, "still").astype(float)
    after = [Observation(frames[-1].time + 1 + second, {}, still) for second in range(still_s)]
    events = (camera.detector.see(one) for one in [*map(camera.observe, frames), *after])
    return {event.label for some in events for event in some if event.type == "start"}


def with_screen(pictures: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """A picture that pans and flickers, with a cut about every second."""
    rng = np.random.default_rng(0)
    for index, picture in enumerate(pictures):
        if index % round(FPS) == 0:
            shot = cv2.resize(rng.random((3, 4, 3), np.float32), (32, 20)) * rng.uniform(0.4, 1)
        shown = picture.copy()
        shown[5:25, 45:77] = (np.roll(shot, index, 1) * rng.uniform(0.7, 1.2)).clip(0, 1)
        yield shown


def screens() -> None:
    episodes = (draw_episode(11, number) for number in count(step=2))
    found = Counter[tuple[str, str]]()
    for episode in islice((episode for episode in episodes if episode.kind == "fall"), FALLS):
        fall = [pixels for _, pixels in episode.frames(FPS, (96, 128))]
        pictures = [fall[0]] * STILL_FRAMES + fall + [fall[-1]] * STILL_FRAMES
        off, on = filmed(pictures), filmed(with_screen(pictures))
        for name, frames, zone in (
            ("no screen", off, {}),
            ("no zone", on, {}),
            ("ignore", on, {"ignore": [SCREEN]}),
            ("mask", on, {"mask": [SCREEN]}),
        ):
            found.update(
                (name, label) for label in raised(frames, no_movement_minutes=0.08, **zone)
            )
    print(f"Of {FALLS} falls:", dict(sorted(found.items())), flush=True)


def standing(rng: np.random.Generator, room: Room, place: Place) -> Life:
    return Life(rng, room, draw_adult(rng), place)


def visit(seed: int, kind: str) -> Episode | None:
    """Everybody comes through one door, out of sight. None if the room has no place for it."""
    rng = np.random.default_rng(seed)
    room = draw_set(rng)
    spots = [Life(rng, room, draw_adult(rng)).story.place for _ in range(3)]
    poses_m = np.stack([standing(rng, room, spot).story.pose for spot in spots])
    room = with_camera(rng, room, poses_m, 0.9)
    for _ in range(30):
        outside_m, axis = rng.uniform(0.5, room.size_m[:2] - 0.5), rng.integers(2)
        outside_m[axis] = rng.choice((-0.8, room.size_m[axis] + 0.8))
        first = standing(rng, room, door := Place(*outside_m))
        if not seen(room, first.story.pose[None, None]).any():
            break
    else:
        return None
    first.do(stand, 1.5)
    first.walk_to(spots[0])
    if kind == "one visit":
        leaver, stories = first, [first.story]
        (first.potter, first.reach_down, first.sit)[seed % 3]()
        first.walk_to(spots[1])
    else:
        trip_or_slip(first)
        down_s, leaver = first.story.end_s, standing(rng, room, door)
        first.story.play(resting(rng, first.story.pose, 0), 0, 60)
        stories = [first.story, leaver.story]
        leaver.do(stand, down_s + 4 if kind == "a visitor" else 2.5)
        leaver.walk_to(spots[1])
        while leaver.story.end_s < down_s:
            leaver.potter()
        if seed // 4 % 2:
            leaver.walk_to(first.story.place.moved(0.7, 0))
    leaver.potter()
    leaver.walk_to(door)
    seconds = leaver.story.end_s + 4
    leaver.do(stand, 9)
    return Episode("ordinary", room, stories, draw_looks(rng, room, []), 0, seconds, seed)


def presence() -> None:
    rooms, alarmed = Counter[str](), Counter[str]()
    for seed in ROOMS:
        kind = ("one visit", "a visitor", "one visit", "two together")[seed % 4]
        if episode := visit(seed, kind):
            frames = filmed(pixels for _, pixels in episode.frames(FPS, (48, 64)))
            rooms[kind] += 1
            alarmed[kind] += "no-movement" in raised(frames, 40, no_movement_minutes=0.5)
    for kind, total in rooms.items():
        print(f"{kind}: no-movement in {alarmed[kind]} of {total} rooms")


if __name__ == "__main__":
    screens()
    presence()
