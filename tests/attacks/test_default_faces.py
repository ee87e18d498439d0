"""The default recogniser, and the audit's use of any recogniser."""

import csv

import numpy as np
import pytest
from PIL import Image

import veilcam
from veilcam.attacks import Face, load_recogniser, plan_faces
from veilcam.attacks.faces import _embedder, _plan
from veilcam.attacks.faces.port import _files, _recogniser
from veilcam.audit import Audit, Enrolment, Faces, Surface, attacker_suite, face_attackers
from veilcam.core.errors import InputError
from veilcam.data import load_dataset, rows_from_columns
from veilcam.formats import AuditOptions
from veilcam.media import read_frames
from veilcam.optics import create_optic
from veilcam.synth.examples import example_room
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.identity.experiment import IdentitySensing
from veilcam.tasks.identity.options import IdentityOptions

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(neither path nor group|the same in every row)"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]

PEOPLE, EACH, SIDE = 8, 5, 32
SUBJECTS = [f"p{person}" for person in range(PEOPLE) for _ in range(EACH)]
ATTACKERS = face_attackers("a stand-in", "")


def marked_images(seed=0):
    """Noise with a bright pixel at a random place. The four values after it tell the person."""
    random = np.random.default_rng(seed)
    images = random.random((len(SUBJECTS), SIDE, SIDE, 1), np.float32) * 0.9
    codes = np.unpackbits(np.arange(1, 1 + PEOPLE, dtype=np.uint8)[:, None], 1)[:, 4:] * 0.9
    for row, image in enumerate(images):
        y, x = random.integers(SIDE - 5, size=2)
        image[y, x : x + 5, 0] = [1, *codes[row // EACH]]
    return images.repeat(3, -1)


def read_mark(frames):
    flat = frames[0, ..., 0].ravel()
    return np.resize(np.roll(flat, -flat.argmax() - 1), 4)


def identity(surface):
    rows = rows_from_columns({"subject": SUBJECTS}).rows
    attackers = {"nearest": attacker_suite(False)["nearest"], **ATTACKERS}
    return Audit(rows, attackers, measures_risks=False).run([surface])[surface.name]["subject"]


def test_the_headline_is_what_the_embedder_finds():
    images, calls = marked_images(), []
    faces = Faces(lambda frames: calls.append(1) or read_mark(frames), lambda: images)
    assert identity(Surface("sensor", [lambda: images])).value < 0.4
    assert identity(Surface("sensor", [lambda: images], faces=faces)).value == 1
    assert len(calls) == 2 * len(images)  # once as the surface and once as its clear image


def test_readings_are_rebuilt_before_they_are_embedded():
    order = np.random.default_rng(1).permutation(SIDE * SIDE)
    readings = marked_images()[..., 0].reshape(len(SUBJECTS), -1)[:, order]

    def undo(frames):
        return frames[:, np.argsort(order)].reshape(-1, SIDE, SIDE, 1).repeat(3, -1)

    surface = Surface("sensor", [lambda: readings], undo=undo, faces=Faces(read_mark))
    leak = identity(surface)
    assert (leak.value, leak.attacker) == (1, "undone-face")


def test_a_test_rows_clear_image_is_never_read():
    noise = np.random.default_rng(2).random((len(SUBJECTS), SIDE, SIDE, 3), np.float32)
    leak = identity(Surface("sensor", [lambda: noise], faces=Faces(read_mark, marked_images)))
    assert leak.value < 0.35


@pytest.mark.parametrize("name", ["face-clear", "face-both"])
def test_enrolling_on_clear_images_allows_for_what_the_optic_adds_to_all(name):
    random, classes = np.random.default_rng(3), np.arange(60) % 20
    people, shift = random.normal(size=(20, 32)), 5 * random.normal(size=32)

    def rows():
        clear = people[classes] + 0.1 * random.normal(size=(60, 32))
        return np.stack([clear + shift + 0.3 * random.normal(size=(60, 32)), clear], 1)

    guess = ATTACKERS[name].enrol(Enrolment(rows(), classes))
    assert (guess(rows()).argmax(1) == classes).all()


class FindsBrightImages:
    """It locates a face only where the first pixel is bright, and embeds the face's place."""

    name, files, threshold = "stand-in", (), 0.5

    def locate(self, image, smallest_px=0):
        return Face((0, 0, 8, 8), np.tile([1.0, 0.0], (5, 1))) if image[0, 0, 0] > 0.5 else None

    def embed(self, image, face):
        return face.landmarks[0]


def test_an_undetected_face_is_cut_from_the_usual_place():
    usual = Face((0.2, 0.2, 0.6, 0.6), np.full((5, 2), 0.1))
    embed = _embedder.FaceEmbedder(None, FindsBrightImages(), usual)
    dark = np.linspace(0, 200, 40 * 30).reshape(40, 30, 1).astype(np.uint8)
    assert embed(dark[None]) == pytest.approx([0.6, 0.8])  # a tenth of 30 across and of 40 down
    assert embed(np.stack([dark, dark[::-1]])) == pytest.approx([1, 0])


@pytest.fixture
def faces_everywhere(monkeypatch):
    class Detector:
        def largest(self, pixels, smallest_px):
            return (0, 0, 50, 50), 1.0

    monkeypatch.setattr(_plan, "default_detector", Detector)


def test_unattacked_faces_deny_a_pass_to_images_only(faces_everywhere, monkeypatch):
    quick = {"centroid": attacker_suite(False)["centroid"]}
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: quick)
    labels = {"subject": [f"p{row % 2}" for row in range(400)]}
    features = {"images": np.zeros((400, 16, 16), np.uint8), "vector": np.zeros((400, 2))}
    leakage = veilcam.audit_features(features, labels, pretrained=False).leakage
    assert leakage["vector"]["subject"].verdict == "within-limit"
    assert leakage["images"]["subject"].verdict == "inconclusive"
    assert "Leave out --no-pretrained" in " ".join(leakage["images"]["subject"].notes)


def test_a_study_keeps_faces_unless_its_size_is_given(faces_everywhere, monkeypatch, tmp_path):
    monkeypatch.setattr(_plan, "load_recogniser", lambda _: FindsBrightImages())
    pixels = np.linspace(255, 0, 300 * 300).reshape(300, 300).astype(np.uint8)
    for row in range(4):
        Image.fromarray(pixels).save(tmp_path / f"{row}.png")
    table = tmp_path / "labels.csv"
    table.write_text("path,subject\n" + "".join(f"{row}.png,p{row % 2}\n" for row in range(4)))

    def sensing(**options):
        chosen = IdentityOptions(task="identity", **options)
        artifacts = ArtifactCache(tmp_path / "artifacts")
        return IdentitySensing(
            load_dataset(table, require=["subject"]),
            "clean",
            create_optic("clean"),
            chosen,
            artifacts,
        )

    default, small = sensing(), sensing(size=128)
    assert (default.shape.working_size, small.shape.working_size) == ((300, 300), (128, 128))
    assert default.sensor_surface().faces and not default.sensor_surface().doubts
    assert "only 21 pixels" in small.sensor_surface().doubts[0]
    assert "--no-pretrained" in sensing(pretrained=False).sensor_surface().doubts[0]


def test_missing_models_give_a_doubt_that_says_what_to_install(monkeypatch):
    monkeypatch.setattr(_recogniser, "packaged_models", lambda: None)
    monkeypatch.setattr(_recogniser, "_read", _recogniser._read.__wrapped__)
    plan = plan_faces(lambda _: np.zeros((64, 64, 3)), 4, AuditOptions())
    assert plan.embedder is None
    assert "pip install" in plan.doubts[0]
    with pytest.raises(InputError, match="face_recognition_models"):
        load_recogniser(None)


def test_integers_and_reals_as_dlib_writes_them(tmp_path):
    (tmp_path / "numbers").write_bytes(b"\x01\x00\x02\xc0\x04\x81\x04\x01\x10\x81\x05")
    numbers = _files.read_integers(tmp_path / "numbers")
    assert numbers.tolist() == [0, 1216, -4, 16, -5]
    assert _files.as_reals(numbers[1:]).tolist() == [76, 0.5]


def test_rendered_people_show_no_faces():
    frames = example_room(240, 320, moving=True)
    plan = plan_faces(lambda row: frames[row * len(frames) // 3].pixels, 3, AuditOptions())
    assert not plan.embedder and not plan.doubts


def photographs(real_data, people):
    with (real_data / "lfw" / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))[: 5 * people]
    images = [next(read_frames(real_data / "lfw" / row["path"])).pixels for row in rows]
    return np.stack(images), [row["subject"] for row in rows]


def test_the_default_recogniser_names_people_in_photographs(real_data):
    images, subjects = photographs(real_data, 8)
    grey = (255 * images[..., 0]).astype(np.uint8)
    plan = plan_faces(lambda row: grey[row, ..., None], len(grey), AuditOptions())
    audit = Audit(
        rows_from_columns({"subject": subjects}).rows, plan.attackers, measures_risks=False
    )
    surface = plan.applied_to(Surface("images", [lambda: grey]), None)
    assert audit.run([surface])["images"]["subject"].value > 0.9


def test_the_port_agrees_with_dlib(real_data):
    pytest.importorskip("dlib")
    port, original = load_recogniser(None), load_recogniser("dlib")
    for image in photographs(real_data, 1)[0]:
        ours, theirs = (each.embed(image, each.locate(image)) for each in (port, original))
        assert ours @ theirs > 0.99
