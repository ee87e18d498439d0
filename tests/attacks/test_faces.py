import sys
from types import SimpleNamespace

import cv2
import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from scipy.ndimage import gaussian_filter

from veilcam.attacks import Face, load_recogniser, match_faces
from veilcam.attacks.faces._interface import unit
from veilcam.attacks.faces._onnx import _TEMPLATE
from veilcam.core.errors import InputError


def write_model(path, size=512, channels_last=False, centres=False, side=112):
    """Its embedding is a sample of the pixels that it was fed."""
    shape = [1, side, side, 3] if channels_last else [1, 3, side, side]
    picks = np.arange(3 * side * side).reshape(3, side, side)
    if channels_last:
        picks = picks.reshape(side, side, 3).transpose(2, 0, 1)
    constants = {"picks": picks.ravel()[:: picks.size // size][:size], "mid": np.float32(127.5)}
    nodes = [
        helper.make_node("Sub", ["data", "mid"], ["fed"])
        if centres
        else helper.make_node("Identity", ["data"], ["fed"]),
        helper.make_node("Flatten", ["fed"], ["flat"]),
        helper.make_node("Gather", ["flat", "picks"], ["out"], axis=1),
    ]
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, dimensions)]
        for name, dimensions in [("data", shape), ("out", [1, size])]
    ]
    weights = [numpy_helper.from_array(np.array(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "faces", *ends, weights)
    path.parent.mkdir(exist_ok=True)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
    return str(path)


@pytest.fixture
def crop():
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(112, 112, 3)), (4, 4, 0))
    return np.float32((127 + 700 * noise).clip(0, 255).round() / 255)


@pytest.mark.parametrize(
    ("file", "options", "family", "threshold", "offset"),
    [
        ("w600k.onnx", {}, "ArcFace", 0.28, 127.5),
        ("keras.onnx", {"channels_last": True}, "ArcFace", 0.28, 127.5),
        ("mxnet.onnx", {"centres": True}, "ArcFace", 0.28, 127.5),
        ("arcface-mobile.onnx", {"size": 128}, "ArcFace", 0.28, 127.5),
        ("model.onnx", {"size": 128}, "SFace", 0.363, 0),
    ],
)
def test_each_family_is_fed_as_published(tmp_path, crop, file, options, family, threshold, offset):
    recogniser = load_recogniser(write_model(tmp_path / file, **options))
    assert recogniser.name == f"{family} ({file}, no detector)"
    assert recogniser.threshold == threshold
    size = options.get("size", 512)
    fed = 255 * crop.transpose(2, 0, 1).ravel()[:: crop.size // size][:size] - offset
    assert recogniser.embed(crop, recogniser.locate(crop)) == pytest.approx(unit(fed), abs=1e-5)


def test_a_detected_face_is_turned_and_scaled_onto_the_template(tmp_path, crop, monkeypatch):
    placing = cv2.getRotationMatrix2D((0, 0), 20, 3) + np.array([[0, 0, 500], [0, 0, 200]])
    scene = cv2.warpAffine(crop, placing, (1280, 720))
    scene[:8, :8] = 1, 0, 0
    landmarks = np.c_[_TEMPLATE, np.ones(5)] @ placing.T

    def detect(pixels):
        if tuple(pixels[0, 0]) != (0, 0, 255):  # the red corner, in OpenCV's order
            return 1, None
        assert pixels.shape == (360, 640, 3)
        return 1, np.array(
            [[1, 1, 9, 9, *range(11)], [250, 50, 200, 200, *landmarks.ravel() / 2, 0.9]]
        )

    yunet = SimpleNamespace(detect=detect, setInputSize=lambda size: None)
    monkeypatch.setattr(cv2, "FaceDetectorYN", SimpleNamespace(create=lambda *_: yunet))
    plain = load_recogniser(write_model(tmp_path / "arcface.onnx"))
    (tmp_path / "face_detection_yunet.onnx").touch()
    recogniser = load_recogniser(str(tmp_path))
    face = recogniser.locate(scene)
    assert face.box == (500, 100, 900, 500)
    assert face.landmarks == pytest.approx(landmarks)
    assert recogniser.embed(scene, face) @ plain.embed(crop, plain.locate(crop)) > 0.9
    assert recogniser.locate(0 * scene) is None


def test_a_model_pack_gives_its_one_recogniser(tmp_path):
    write_model(tmp_path / "age.onnx", side=96)
    write_model(tmp_path / "a_int8.onnx")
    write_model(tmp_path / "recognition" / "r50.onnx")
    assert "r50.onnx" in load_recogniser(str(tmp_path)).name
    write_model(tmp_path / "r100.onnx")
    with pytest.raises(InputError, match=r"several.*r100.onnx, .*recognition/r50.onnx"):
        load_recogniser(str(tmp_path))


def test_hub_names(tmp_path, monkeypatch):
    def download(repository, allow_patterns):
        if repository != "owner/repo":
            raise OSError
        asked.append(allow_patterns[0])
        return str(tmp_path)

    asked = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    write_model(tmp_path / "sub" / "sface.onnx", 128)
    for name in ("owner/repo", "owner/repo/sub/sface.onnx"):
        assert load_recogniser(name).name.startswith("SFace")
    assert asked == ["*.onnx", "sub/sface.onnx"]
    with pytest.raises(InputError, match=r"holds no file other\.onnx"):
        load_recogniser("owner/repo/other.onnx")
    with pytest.raises(InputError, match="owner/typo: no such path, and the hub"):
        load_recogniser("owner/typo")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("", "no such face recogniser"),
        ("arcface", "no such face recogniser"),
        ("empty/typo.onnx", "no such face recogniser"),
        ("empty", "holds no ArcFace or SFace"),
        ("text.onnx", "text.onnx: cannot be run"),
        ("classifier.onnx", r"shape \(1, 1000\)"),
        ("pack", "yunet.onnx: OpenCV"),
    ],
)
def test_wrong_models_are_refused(tmp_path, monkeypatch, name, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.onnx").write_text("a pointer to a large file")
    write_model(tmp_path / "classifier.onnx", 1000)
    write_model(tmp_path / "pack" / "arcface.onnx")
    write_model(tmp_path / "pack" / "yunet.onnx")
    with pytest.raises(InputError, match=said):
        load_recogniser(name)


@pytest.mark.parametrize(
    ("name", "missing", "said"),
    [
        ("dlib", "dlib", "pip install dlib"),
        ("dlib", "face_recognition_models", "dlib:FOLDER"),
        (".", "onnxruntime", "pip install onnxruntime"),
    ],
)
def test_missing_extras_are_named(monkeypatch, name, missing, said):
    monkeypatch.setitem(sys.modules, "dlib", SimpleNamespace())
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(InputError, match=said):
        load_recogniser(name)


class ByColour:
    """Sees a face in any picture that is not black, and knows people by their colour."""

    name, threshold, searches = "colour", 0.9, 0

    def locate(self, picture):
        self.searches += 1
        return Face((0, 0, 1, 1), np.zeros((5, 2))) if picture.any() else None

    def embed(self, picture, face):
        return unit(picture[0, 0])


def test_matching_counts_pictures_in_which_no_face_could_be_found():
    clear = np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1]])[:, None, None]
    pictures = np.float32([[0.6, 0.8, 0], [0, 0, 0], [1, 1, 1], [0, 0, 1]])[:, None, None]
    recogniser = ByColour()
    match = match_faces(recogniser, clear, ["ann", "bo", "bo", None])
    found = match(pictures)
    assert (found.recogniser, found.faces, found.threshold) == ("colour", 3, 0.9)
    assert (found.similarity, found.others, found.verified) == pytest.approx((1.6 / 3, 0.4, 1 / 3))
    first = match(pictures, np.array([True, False, True, False]))
    assert (first.faces, first.similarity, first.others) == pytest.approx((1, 0.6, 0.8))
    assert match(pictures, np.array([False, False, True, False])) is None
    assert recogniser.searches == 4
    assert match_faces(recogniser, 0 * clear, "abcd")(pictures) is None
    for subjects in ("aaaa", [None] * 4):
        assert match_faces(recogniser, clear, subjects)(pictures).others is None


def test_dlib_names_the_files_that_a_folder_lacks(tmp_path):
    pytest.importorskip("dlib", exc_type=ImportError)
    with pytest.raises(InputError, match="shape_predictor_5_face_landmarks"):
        load_recogniser(f"dlib:{tmp_path}")


def test_dlib_tells_real_people_apart(real_data):
    pytest.importorskip("dlib", exc_type=ImportError)
    try:
        recogniser = load_recogniser("dlib")
    except InputError:
        pytest.skip("face_recognition_models is not installed")
    people = ["s1", "s2", "s3", "s4"]
    clear, again = (
        np.float32([Image.open(real_data / "orl" / p / file).convert("RGB") for p in people]) / 255
        for file in ("1.pgm", "3.pgm")
    )
    match = match_faces(recogniser, clear, people)
    assert match(gaussian_filter(clear, (0, 1, 1, 0))).verified == 1
    blurred = match(gaussian_filter(clear, (0, 12, 12, 0)))
    assert blurred.faces == 4
    assert blurred.similarity == pytest.approx(blurred.others, abs=0.02)
    first, second = (
        np.array([recogniser.embed(image, recogniser.locate(image)) for image in stack])
        for stack in (clear, again)
    )
    assert np.array_equal(first @ second.T >= recogniser.threshold, np.eye(4))
