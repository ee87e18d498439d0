"""BVH files of many makes, written here from poses known in closed form, and `synth --motions`."""

import csv
import json
import pickle
from dataclasses import dataclass, replace

import av
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from veilcam.core.errors import InputError, InputWarning
from veilcam.data import load_dataset
from veilcam.synth import synth
from veilcam.synth._geometry import Place
from veilcam.synth.capture import load_takes
from veilcam.synth.clips._performing import candidate_rooms, perform
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._skeleton import RIGHT, Joint

FIGURE = replace(
    draw_figure(np.random.default_rng(0)), height_m=1.75, girth=1.0, shoulders=1.0, arms=1.0
)
# A performer with the arms hanging, in metres: x ahead, y left, z up. Parent, and offset from it.
TRUNK = {
    "hips": (None, (0, 0, 0)),
    "spine": ("hips", (0, 0, 0.18)),
    "chest": ("spine", (0, 0, 0.15)),
    "neck": ("chest", (0, 0, 0.2)),
    "head": ("neck", (0, 0, 0.1)),
}
LIMBS = {
    "collar": ("chest", (0, 0.04, 0.14)),
    "arm": ("collar", (0, 0.14, 0)),
    "forearm": ("arm", (0, 0, -0.27)),
    "hand": ("forearm", (0, 0, -0.24)),
    "thigh": ("hips", (0, 0.1, 0)),
    "shin": ("thigh", (0, 0, -0.43)),
    "foot": ("shin", (0, 0, -0.42)),
    "toe": ("foot", (0.12, 0, -0.07)),
}
ENDS = {"head": (0, 0, 0.15), "hand": (0, 0, -0.1), "toe": (0.05, 0, 0)}


@dataclass(frozen=True)
class Make:
    names: str  # in the order of TRUNK and LIMBS; * is the side, and a missing toe is left out
    sides: tuple = ("Left", "Right")
    prefix: str = ""
    order: str = "ZXY"
    per_m: float = 100
    up: str = "y"
    fps: float = 30
    positions: str = ""  # on every joint, "absolute" or "relative"
    rest: str = "hanging"  # or "t-pose", or "any", which turns each joint's axes at random
    twist: str = ""  # the suffix of a node halfway along each long bone
    reference: str = ""  # a root that stays on the floor
    t_pose_first: bool = False
    ends: bool = True
    encoding: str = "utf-8"
    newline: str = "\n"


HIK = "Hips,Spine,Spine1,Neck,Head,*Shoulder,*Arm,*ForeArm,*Hand,*UpLeg,*Leg,*Foot,*ToeBase"
MAKES = {
    "motionbuilder": Make(HIK, order="ZYX", per_m=17.7, fps=120, rest="t-pose", t_pose_first=True),
    "daz": Make(
        "hip,abdomen,chest,neck,head,*Collar,*Shldr,*ForeArm,*Hand,*Thigh,*Shin,*Foot",
        ("l", "r"),
        fps=24,
    ),
    "mixamo": Make(HIK, prefix="mixamorig:", order="XYZ", encoding="utf-8-sig", newline="\r\n"),
    "namespace": Make(HIK, prefix="Troll:", encoding="utf-16", order="YZX"),
    "biped": Make(
        "Pelvis,Spine,Spine1,Neck,Head,* Clavicle,* UpperArm,* Forearm,* Hand,"
        "* Thigh,* Calf,* Foot,* Toe0",
        ("L", "R"),
        prefix="Bip01 ",
        per_m=39.37,
        up="z",
        rest="any",
    ),
    "unreal": Make(
        "pelvis,spine_01,spine_02,neck_01,head,clavicle_*,upperarm_*,lowerarm_*,hand_*,"
        "thigh_*,calf_*,foot_*,ball_*",
        ("l", "r"),
        up="z",
        reference="root",
        rest="any",
        positions="absolute",
    ),
    "xsens": Make(
        "Hips,Chest,Chest2,Neck,Head,*Collar,*Shoulder,*Elbow,*Wrist,*Hip,*Knee,*Ankle,*Toe",
        order="YXZ",
        fps=60,
    ),
    "rokoko": Make(
        "Hips,Spine1,Spine2,Neck,Head,*Shoulder,*Arm,*ForeArm,*Hand,*Thigh,*Shin,*Foot,*Toe",
        reference="Root",
        positions="relative",
        fps=100,
    ),
    "neuron": Make(HIK.removesuffix(",*ToeBase"), order="YXZ", positions="absolute", twist="Roll"),
    "lafan1": Make(HIK.removesuffix("Base"), order="ZYX", rest="any", ends=False),
    "bandai-namco": Make(
        "Hips,Spine,Chest,Neck,Head,Shoulder_*,UpperArm_*,LowerArm_*,Hand_*,"
        "UpperLeg_*,LowerLeg_*,Foot_*,Toes_*",
        ("L", "R"),
        reference="joint_Root",
        positions="absolute",
        rest="any",
        ends=False,
    ),
    "smpl": Make(
        "Pelvis,Spine1,Spine2,Neck,Head,*_Collar,*_Shoulder,*_Elbow,*_Wrist,"
        "*_Hip,*_Knee,*_Ankle,*_Foot",
        ("L", "R"),
        prefix="m_avg_",
        per_m=1,
        rest="t-pose",
    ),
    "rigify": Make(
        "spine,spine.001,spine.002,neck,head,shoulder.*,upper_arm.*,forearm.*,hand.*,"
        "thigh.*,shin.*,foot.*",
        ("L", "R"),
        prefix="DEF-",
        per_m=1,
        up="z",
        twist=".001",
        ends=False,
    ),
}
PLAIN = Make(HIK)


def turn(axes, *angles_deg):
    return Rotation.from_euler(axes, np.stack(angles_deg, axis=-1), degrees=True)


def skeleton(make):
    """Rows of (part, name, parent's row, offset), with each node before those below it."""
    named = dict(zip([*TRUNK, *LIMBS], make.names.split(","), strict=False))
    rows = [("floor", make.reference, None, np.zeros(3))] if make.reference else []

    def add(part, parent, side):
        offset = np.multiply((TRUNK | LIMBS)[part][1], (1, -1 if side else 1, 1))
        if make.twist and part in ("forearm", "hand", "shin", "foot"):
            offset = offset / 2
            rows.append((rows[parent][0], rows[parent][1] + make.twist, parent, offset))
            parent = len(rows) - 1
        key = part if side is None else f"{part}_{'lr'[side]}"
        name = make.prefix + named[part].replace("*", make.sides[side or 0])
        rows.append((key, name, parent, offset))
        row = len(rows) - 1
        children = [child for child in named if (TRUNK | LIMBS)[child][0] == part]
        for child in children:
            for child_side in (0, 1) if child in LIMBS and part in TRUNK else (side,):
                add(child, row, child_side)
        if not children:
            end = ENDS.get(part, LIMBS["toe"][1])
            rows.append((key, None, row, np.multiply(end, make.ends)))

    add("hips", 0 if make.reference else None, None)
    return rows


def write_bvh(path, pose, seconds, make=PLAIN):
    """`pose(times)` gives the pelvis and some parts' turns in the room. Others follow a parent."""
    times = np.arange(round(seconds * make.fps) + 1) / make.fps
    pelvis, turns = pose(times)
    to_file = Rotation.from_matrix(np.eye(3)[[1, 2, 0]] if make.up == "y" else np.eye(3))
    rng, rows = np.random.default_rng(1), skeleton(make)
    lines, columns, in_room, rests = ["HIERARCHY"], [], {}, {}
    in_room[None], rests[None] = Rotation.identity(len(times)), to_file.inv()

    def write(row):
        part, name, parent, offset = rows[row]
        offset = rests[parent].inv().apply(offset) * make.per_m
        lines.extend(["End Site" if not name else f"{'JOINT' if row else 'ROOT'} {name}", "{"])
        lines.append("\tOFFSET {:.7g} {:.7g} {:.7g}".format(*offset))
        if name:
            in_room[row], rests[row] = turns.get(part, in_room[parent]), to_file.inv()
            if make.rest == "any" and part != "floor":
                rests[row] = Rotation.from_quat(rng.normal(size=4))
            elif make.rest == "t-pose" and part[:-2] in ("arm", "forearm", "hand"):
                rests[row] = turn("x", -90 if part.endswith("l") else 90) * to_file.inv()
            local = (in_room[parent] * rests[parent]).inv() * in_room[row] * rests[row]
            channels = [f"{axis}rotation" for axis in make.order]
            if part == "hips" or make.positions:
                channels = ["Xposition", "Yposition", "Zposition", *channels]
                fixed = np.tile(offset * (make.positions != "relative"), (len(times), 1))
                columns.append(to_file.apply(pelvis) * make.per_m if part == "hips" else fixed)
            columns.append(local.as_euler(make.order, degrees=True))
            lines.append(f"\tCHANNELS {len(channels)} {' '.join(channels)}")
        for child in range(len(rows)):
            if rows[child][2] == row:
                write(child)
        lines.append("}")

    write(0)
    values = np.hstack(columns)
    values = np.vstack([np.zeros_like(values[: int(make.t_pose_first)]), values])
    lines += ["MOTION", f"Frames: {len(values)}", f"Frame Time: {1 / make.fps:.8f}"]
    lines += [" ".join(f"{value:.6g}" for value in frame) for frame in values]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(make.newline.join(lines).encode(make.encoding))
    return path


def kick(t):
    """Glides ahead at 0.5 m/s on the right leg, bowing, raising the left leg and the right arm."""
    flat = turn("y", 0 * t)
    turns = {"spine": turn("y", 20 * t), "arm_r": turn("x", -40 * t), "arm_l": flat}
    turns |= {"thigh_l": turn("y", -35 * t), "shin_l": flat}
    pelvis = np.stack([0.5 * t, 0 * t, 0.93 + 0 * t], axis=1)
    elsewhere = turn("z", 50)
    turns = {part: elsewhere * value for part, value in (turns | {"hips": flat}).items()}
    return elsewhere.apply(pelvis) + np.array([1, -2, 0]), turns


def rigid(height_m, pitch_deg=lambda t: 0 * t, speed_m_s=0, **parts_deg):
    def pose(t):
        turns = {"hips": turn("y", pitch_deg(t) + 0.01)}
        for part, angle_deg in parts_deg.items():
            turns[f"{part}_l"] = turns[f"{part}_r"] = turn("y", angle_deg(t))
        return np.stack([speed_m_s * t, 0 * t, height_m(t) + 0 * t], axis=1), turns

    return pose


def ramp(start_s, end_s, first, last):
    return lambda t: np.interp(t, (start_s, end_s), (first, last))


def joints(path, times_s):
    return load_takes(path)[0].motion(FIGURE, Place())(np.array(times_s, dtype=float))


def toppling(at_s):
    return rigid(ramp(at_s, at_s + 0.7, 0.93, 0.12), ramp(at_s, at_s + 0.7, 0, -90))


@pytest.mark.parametrize("make", MAKES.values(), ids=MAKES)
def test_every_make_gives_the_joints_of_the_closed_form(tmp_path, make):
    t = np.array([0, 0.71, 1.5, 2])
    path = write_bvh(tmp_path / "kick.bvh", kick, 2, make)
    found = joints(path, t)

    def swung(length, angle_deg, axis):
        """From straight up, towards x or y."""
        angle = np.radians(angle_deg)[:, None]
        return length * (np.sin(angle) * np.eye(3)[axis] + np.cos(angle) * np.eye(3)[2])

    pelvis = np.stack([0.5 * t, 0 * t, 0.93 + 0 * t], axis=1)
    chest = pelvis + np.array([0, 0, 0.18]) + swung(0.31, 20 * t, 0)
    knee = pelvis + np.array([0, 0.085, 0]) - swung(0.43, -35 * t, 0)
    expected = {
        Joint.PELVIS: pelvis,
        Joint.CHEST: chest,
        Joint.HEAD: chest + swung(0.235, 20 * t, 0) + swung(0.01, 20 * t + 90, 0),
        Joint.KNEE: knee,
        Joint.TOE: knee + np.array([0.15, 0, -0.47]),
        Joint.HEEL + RIGHT: pelvis + np.array([-0.03, -0.085, -0.89]),
        Joint.WRIST: chest + np.array([0, 0.175, -0.56]),
        Joint.FINGERS + RIGHT: chest - np.array([0, 0.175, 0]) - swung(0.67, 40 * t, 1),
    }
    for joint, where in expected.items():
        np.testing.assert_allclose(found[:, joint], where, atol=0.003, err_msg=str(joint))
    assert load_takes(path)[0].seconds == 2


def test_a_figure_performs_at_its_own_size_and_place(tmp_path):
    take = load_takes(write_bvh(tmp_path / "kick.bvh", kick, 2))[0]
    small = replace(FIGURE, height_m=1.4, arms=1.1)
    found = pickle.loads(pickle.dumps(take)).motion(small, Place(3, 4, 90), 1)(np.array([0, 1, 9]))
    expected = [(3, 4, 0.744), (3, 4.4, 0.744), (3, 4.4, 0.744)]
    np.testing.assert_allclose(found[:, Joint.PELVIS], expected, atol=0.002)
    forearm = np.linalg.norm(found[:, Joint.WRIST] - found[:, Joint.ELBOW], axis=1)
    np.testing.assert_allclose(forearm, 0.26 * 1.1 * 0.8)


@pytest.mark.parametrize("make", [PLAIN, replace(PLAIN, up="z")], ids="yz")
@pytest.mark.parametrize("error_m", [-0.3, 0, 0.3, 0.6])
@pytest.mark.parametrize("stands_first", [True, False])
def test_someone_lying_touches_the_floor(tmp_path, make, error_m, stands_first):
    when = (1, 2.5) if stands_first else (-2, -1)
    pose = rigid(ramp(*when, 0.93, 0.11 + error_m), ramp(*when, 0, -90))
    path = write_bvh(tmp_path / "lie.bvh", pose, 4, make)
    heights = joints(path, [3.5])[0, :, 2]
    assert heights[Joint.PELVIS] == pytest.approx(0.11, abs=0.01)
    assert heights.min() > 0.02
    assert heights.max() < 0.3
    assert not load_takes(path)[0].leaves_floor


def test_someone_sitting_on_the_ground_touches_it(tmp_path):
    legs = ramp(1, 2, 0, -88)
    path = write_bvh(tmp_path / "sit.bvh", rigid(ramp(1, 2, 0.93, 0.4), thigh=legs), 4)
    assert joints(path, [3.5])[0, Joint.PELVIS, 2] == pytest.approx(0.11, abs=0.01)


@pytest.mark.parametrize(("seat_m", "leaves_floor"), [(0.5, False), (0.85, True)])
def test_a_seat_keeps_its_height(tmp_path, seat_m, leaves_floor):
    pose = rigid(ramp(1, 2, 0.93, seat_m), thigh=ramp(1, 2, 0, -89.9), shin=lambda t: 0 * t)
    path = write_bvh(tmp_path / "sit.bvh", pose, 4)
    assert joints(path, [3.5])[0, Joint.PELVIS, 2] == pytest.approx(seat_m, abs=0.01)
    assert load_takes(path)[0].leaves_floor == leaves_floor


def test_a_jump_flies_and_stairs_leave_the_floor(tmp_path):
    jump = rigid(lambda t: 5 + np.maximum(0.4 - 9.81 / 2 * (t - 1) ** 2, 0))  # the floor is not 0
    path = write_bvh(tmp_path / "jump.bvh", jump, 2)
    heights = joints(path, [0, 1, 2])[:, Joint.PELVIS, 2]
    np.testing.assert_allclose(heights, (0.93, 1.33, 0.93), atol=0.03)
    stairs = write_bvh(tmp_path / "stairs.bvh", rigid(ramp(1, 3, 0.93, 1.7), speed_m_s=0.4), 4)
    assert [take.leaves_floor for take in load_takes([path, stairs])] == [False, True]


def test_a_changed_file_is_not_served_from_the_cache(tmp_path):
    for seconds in (1, 2, 1):
        write_bvh(tmp_path / "kick.bvh", kick, seconds)
        assert load_takes(tmp_path)[0].seconds == seconds


def test_labels_come_from_a_table_a_subfolder_or_the_name(tmp_path):
    names = ["07_01", "07_02", "07_03", "Slow walk_03", "falls/left/1", "waterfall", "wave (2)"]
    for name in [*names, ".hidden/1"]:
        write_bvh(tmp_path / f"{name}.BVH", kick, 0.1)
    (tmp_path / "index.csv").write_text(
        "path,keywords,description\n07_01.BVH,sit walk,RugPullFall\n07_02.BVH,sit\n"
    )
    (tmp_path / "labels.csv").write_text("\ufeffPath, Label\n07_02.BVH, rest\n", encoding="utf-8")
    takes = load_takes(tmp_path)
    assert [take.name for take in takes] == names
    labels = ["sit", "rest", "07_03", "Slow walk", "falls", "waterfall", "wave"]
    assert [take.label for take in takes] == labels
    assert [take.name for take in takes if take.falls] == ["07_01", "falls/left/1"]


def test_one_error_lists_every_bad_file_and_nothing_is_written(tmp_path, cli):
    good = write_bvh(tmp_path / "in" / "good.bvh", kick, 0.2).read_text()
    header, last = good[: good.index("Frames:")], good.splitlines()[-1]
    faults = {
        "not BVH": "",
        "no MOTION": good[:300],
        "values for 7 frames": good[:-40],
        "not a number": good.rpartition(" ")[0] + " x",
        "not finite": good.rpartition(" ")[0] + " nan",
        "Frame Time is 0": good.replace("0.03333333", "0"),
        "fewer than two": f"{header}Frames: 1\nFrame Time: 0.1\n{last}",
        "braces": good.replace("}", "", 1),
        "left hand or wrist": good.replace("LeftHand", "LeftPaw"),
        "the head": good.replace("Head", "Skull"),
    }
    for index, text in enumerate(faults.values()):
        (tmp_path / "in" / f"{index}.bvh").write_text(text)
    status, _, message = cli("synth", tmp_path / "out", "--motions", tmp_path / "in")
    assert status == 2
    first, *lines = message.strip().splitlines()
    assert "10 of 11" in first
    for index, (cause, line) in enumerate(zip(faults, lines, strict=True)):
        assert f"{index}.bvh" in line
        assert cause in line
    assert not (tmp_path / "out").exists()


def test_damaged_files_load_or_raise_an_input_error(tmp_path):
    words = write_bvh(tmp_path / "a.bvh", kick, 0.1).read_text().split(" ")
    rng = np.random.default_rng(0)
    for _ in range(60):
        damaged = list(words)
        damaged[rng.integers(len(words))] = rng.choice(["", "0", "1e9", "}", "{", "\nJOINT x"])
        (tmp_path / "a.bvh").write_text(" ".join(damaged))
        try:
            assert np.isfinite(joints(tmp_path, [0, 0.05])).all()
        except InputError as error:
            assert "a.bvh" in str(error)


@pytest.fixture(scope="module")
def motions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    write_bvh(folder / "fall.bvh", toppling(3), 5)
    for number in (1, 2, 3):
        write_bvh(folder / "kick" / f"{number}.bvh", kick, 2)
    return folder


TINY = {"people": 2, "fps": 2, "width": 48, "height": 36}


def clips(table):
    """Each row's path, label, subject and motion, and its number of frames."""
    with table.open(newline="") as file:
        for row in csv.DictReader(file):
            with av.open(str(table.parent / row["path"])) as video:
                frames = sum(1 for _ in video.decode(video=0))
            yield row["path"], row["label"], row["subject"], row["motion"], frames


def test_everyone_performs_each_label_and_every_file_is_performed(tmp_path, motions):
    table = synth(tmp_path, motions=motions, **TINY)
    assert list(clips(table)) == [
        ("fall/p01-01.mp4", "fall", "p01", "fall", 10),
        ("fall/p02-01.mp4", "fall", "p02", "fall", 10),
        ("kick/p01-01.mp4", "kick", "p01", "kick/1", 4),
        ("kick/p02-01.mp4", "kick", "p02", "kick/2", 4),
        ("kick/p01-02.mp4", "kick", "p01", "kick/3", 4),
    ]
    assert len(load_dataset(tmp_path).rows) == 5
    stored = (tmp_path / "synth.json").read_text()
    assert json.loads(stored)["motions"]["fall"] == ["fall"]
    assert "private" not in stored

    (tmp_path / ".veilcam-manifest-synth").unlink()  # as a copy may
    with pytest.warns(InputWarning, match="earlier output"):
        synth(tmp_path, motions=motions, actions=["fall"], seconds=1.5, **TINY)
    assert [clip[-1] for clip in clips(table)] == [3, 3]
    assert not (tmp_path / "kick").exists()


def test_a_short_clip_holds_the_fall(motions):
    rng, (take,) = np.random.default_rng(0), load_takes(motions / "fall.bvh")
    room, actor, _ = perform(rng, candidate_rooms(rng), FIGURE, take, 1.5)
    found = actor.motion(np.linspace(0, 1.5, 9))
    assert found[0, Joint.HEAD, 2] > 1.5
    assert found[-1, Joint.HEAD, 2] < 0.2
    assert room.camera.frames(found, 0.05)


def test_a_label_stays_text_and_a_take_too_long_for_the_room_warns(tmp_path):
    write_bvh(tmp_path / "in" / "a.bvh", rigid(lambda t: 0.93, speed_m_s=10), 2)
    (tmp_path / "in" / "labels.csv").write_text("path,label\na.bvh,../run\n")
    with pytest.warns(InputWarning, match="2 of 2 clips"):
        table = synth(tmp_path / "out", motions=tmp_path / "in", rooms=2, **TINY)
    assert next(clips(table))[:2] == ("run/p01-01.mp4", "../run")


def test_bad_arguments_are_refused(tmp_path, motions, cli):
    for arguments, message in [
        ((tmp_path / "out", "--motions", motions, "--actions", "wave"), "Choose from fall, kick"),
        ((tmp_path / "out", "--motions", motions, "--task", "gaze"), "is for --task action"),
        ((tmp_path / "out", "--motions", tmp_path), "no .bvh file"),
        ((tmp_path / "out", "--motions", tmp_path / "none"), "no such folder"),
        ((motions, "--motions", motions), motions.name),
    ]:
        status, _, error = cli("synth", *arguments)
        assert (status, message in error) == (2, True), error
    assert not list(tmp_path.iterdir())


def test_real_takes_are_grounded(real_data):
    names = ("07_01", "113_08", "77_16", "90_18", "83_27")
    takes = load_takes([real_data / "cmu-mocap" / f"{name}.bvh" for name in names])
    assert [take.name for take in takes if take.falls] == ["90_18"]
    assert [take.name for take in takes if take.leaves_floor] == ["83_27"]
    walk, *lying, _ = (
        take.motion(FIGURE, Place())(np.arange(0, take.seconds, 0.1)) for take in takes
    )
    assert walk[-1, Joint.PELVIS, 0] > 3  # forwards
    assert walk[..., 2].min(1).max() < 0.07
    for found in lying:
        assert found[:, Joint.HEAD, 2].max() > 1.35
        assert found[:, [Joint.PELVIS, Joint.CHEST], 2].max(1).min() < 0.22
        assert found[..., 2].min() > 0.02
