"""Episodes rendered once, without film, with what the starter should say of each frame."""

import warnings
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from veilcam.core.cache_folder import made_cache_folder
from veilcam.core.files import staged
from veilcam.core.keys import code_key, key
from veilcam.core.progress import track
from veilcam.synth.capture import Take
from veilcam.synth.episodes import STATES, draw_episode
from veilcam.tasks.action.networks import MAPS

FPS, FRAMES, SIZE = 5.0, 40, (48, 64)
CELL = 4  # pixels along a side of one cell of a map
MAP_SIZE = (SIZE[0] // CELL, SIZE[1] // CELL)
FULL_COVER = 15
TALLEST_M = 1.5

EPISODE = np.dtype(
    [
        ("grey", np.uint8, (1 + FRAMES, *SIZE)),  # sRGB; the empty room comes first
        ("cover", np.uint8, (FRAMES, *SIZE)),  # by people, and in the upper four bits by their tops
        ("maps", np.uint8, (FRAMES, len(MAPS), *MAP_SIZE)),
        ("acceptable", bool, (FRAMES, len(STATES))),
        ("down", np.float32, (FRAMES,)),  # whether anyone is on the floor; NaN if that is unclear
        ("stirs", bool),  # whether someone moves early on
    ]
)

_EPISODES_PER_FILE = 100
_CAMERA_RATES = (5, 5, 6, 7.5, 8, 10, 12, 15, 18, 25, 30, 30)  # from which every fifth is taken
_CELL_GAIN = 2.5  # a cell holds a person even if they cover only part of it
_MOVING_M_S = (0.03, 0.15)  # below the first nobody moves, and above the second somebody does
MOVING_FRAMES = 5


def rendered_episodes(
    seed: int, numbers: range, takes: Sequence[Take], description: str
) -> list[np.ndarray]:
    """Return `EPISODE` records that stay on disk: rendered on every core, or found in the cache."""
    step = _EPISODES_PER_FILE
    parts = [numbers[first : first + step] for first in range(0, len(numbers), step)]
    motions = [(take.description, sha256(take.poses.tobytes()).hexdigest()) for take in takes]
    source = key(code_key(), seed, motions)
    folder = made_cache_folder()
    with warnings.catch_warnings():
        # Between jobs, joblib replaces a worker that has grown. No work is lost; a crash raises.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        files = Parallel(-1 if len(parts) > 1 else 1, return_as="generator")(
            delayed(_store)(folder / f"{key(source, list(part))}.episodes", seed, part, takes)
            for part in parts
        )
        mapped = (np.load(file, mmap_mode="r") for file in track(files, description, len(parts)))
        return [record for records in mapped for record in np.asarray(records)]


def _store(file: Path, seed: int, numbers: range, takes: Sequence[Take]) -> Path:
    if not file.exists():
        with staged(file) as draft, draft.open("wb") as opened:
            np.save(opened, np.stack([rendered_episode(seed, n, takes) for n in numbers]))
    return file


def rendered_episode(seed: int, number: int, takes: Sequence[Take]) -> np.ndarray:
    """Its frames are as uneven in time as those that `watch` takes from some camera."""
    rate = np.random.default_rng([seed, number]).choice(_CAMERA_RATES)
    times_s = np.ceil(np.arange(FRAMES) / FPS * rate - 1e-6) / rate
    episode = draw_episode(seed, number, takes)
    footage, truth = episode.footage(times_s, SIZE), episode.truth(times_s)
    people = footage.people
    cells = people.reshape(*people.shape[:2], MAP_SIZE[0], CELL, MAP_SIZE[1], CELL).mean((3, 5))
    cells = np.minimum(1, _CELL_GAIN * cells)
    moving = np.interp(truth.speed_m_s, _MOVING_M_S, (0, 1))
    lately = [moving[max(0, n - MOVING_FRAMES) : n + 1].max(0, initial=0) for n in range(FRAMES)]
    values = {
        "person": np.ones_like(moving),
        "down": np.nan_to_num(truth.down),
        "moving": np.array(lately),
        "height": (truth.height_m / TALLEST_M).clip(0, 1),
    }
    maps = [(cells * values[name][..., None, None]).max(1, initial=0) for name in MAPS]
    down = np.where((truth.down == 1).any(1), 1, truth.down.max(1, initial=0))

    record = np.zeros((), EPISODE)
    record["grey"] = np.rint(255 * np.concatenate([footage.empty[None], footage.grey]).clip(0, 1))
    covers = np.rint(FULL_COVER * np.stack([people.sum(1), footage.tops]).clip(0, 1))
    record["cover"] = covers[0] + (FULL_COVER + 1) * covers[1]
    record["maps"] = np.rint(255 * np.stack(maps, 1))
    record["acceptable"], record["down"] = truth.acceptable, down
    record["stirs"] = bool(moving.size) and moving[: FRAMES // 2].max(0).min() == 1
    return record
