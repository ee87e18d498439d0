import numpy as np
import pytest

import veilcam
from veilcam.media import Frame, write_frames

from .rig import HEIGHT, WIDTH, screen_light

TABLE = """\
path,label,subject,group,start,end,split,attr_hat,note
long.mkv,walk,007,,0,1,train,yes,"a, b"
long.mkv,fall,007,,1,2.2,train,yes,
night.npy,sleep,8,visit,,,test,no,é
white.npy,wave,ann,visit,,,val,,
"""


@pytest.fixture(scope="session")
def show(tmp_path_factory):
    """A folder with data/, show.mp4 and show.json; the manifest; the light that the video gives."""
    folder = tmp_path_factory.mktemp("replay")
    data = folder / "data"
    data.mkdir()
    random = np.random.default_rng(0)
    room = random.uniform(0.3, 0.7, (HEIGHT, WIDTH, 3))
    frames = (Frame(index / 30, np.roll(room, index, 1)) for index in range(70))
    write_frames(data / "long.mkv", frames, fps=30)
    # As dark as a dark run, and brighter than a bright one.
    np.save(data / "night.npy", np.zeros((40, HEIGHT, WIDTH, 3), np.float32))
    np.save(data / "white.npy", np.ones((45, HEIGHT, WIDTH, 3), np.float32))
    (data / "labels.csv").write_text(TABLE, encoding="utf-8")
    with pytest.warns(veilcam.InputWarning, match="flashes"):
        manifest = veilcam.join_clips(data, folder / "show.mp4")
    return folder, manifest, screen_light(folder / "show.mp4")
