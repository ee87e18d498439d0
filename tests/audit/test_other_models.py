"""The audit of ONNX files, named models and callables."""

import json
import shlex
import shutil

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from onnx import numpy_helper
from PIL import Image
from torch import nn

from veilcam import InputError, audit_module
from veilcam.audit import ATTACKERS, _plan
from veilcam.data import read_table, rows_from_columns
from veilcam.foreign import list_layers, open_model, run_model
from veilcam.formats import AuditResults, Preprocessing

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.core.errors.InputWarning")

RANDOM = np.random.default_rng(0)
COUNT = 600
PEOPLE = np.arange(COUNT) % 3
LABELS = {"subject": PEOPLE, "group": np.arange(COUNT)}
NOISE = RANDOM.normal(size=(COUNT, 4)).astype(np.float32)
ROWS = NOISE[:67]  # one more batch than a whole one
SHAPES = [(20, 30), (20, 30), (70, 52), (9, 11), (20, 30)]
PHOTOS = [RANDOM.integers(256, size=(*shape, 3), dtype=np.uint8) for shape in SHAPES]
BYTES = RANDOM.integers(256, size=(5, 12, 10, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def quick_attackers(monkeypatch):
    quick = {name: ATTACKERS[name] for name in ("linear", "centroid", "lookup")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: quick)


@pytest.fixture
def graph(tmp_path):
    """Save a graph in ONNX's text syntax."""

    def save(text, **weights):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> net {text}')
        model.graph.initializer.extend(numpy_helper.from_array(w, n) for n, w in weights.items())
        onnx.save(model, tmp_path / "net.onnx")
        return tmp_path / "net.onnx"

    return save


def write_images(folder, images, people=None):
    lines = ["path,subject"]
    for row, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{row}.png")
        lines.append(f"{row}.png,p{row if people is None else people[row]}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def run(model, inputs, layers=(), table=None, count=None, **stated):
    dataset = table and read_table(table)
    dataset = dataset or rows_from_columns({"subject": np.arange(count or len(inputs))})
    return run_model(open_model(model), inputs, layers, Preprocessing.checked(stated), 0, dataset)


def identity_graph(graph, kind, shape):
    return graph(f"({kind}[{shape}] x) => ({kind}[{shape}] y) {{ y = Identity(x) }}")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("batch", [None, 1, 6])
def test_an_export_and_a_callable_give_the_features_of_their_module(tmp_path, batch):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.Flatten(), nn.Linear(216, 5)).eval()
    inputs, file = torch.rand(67, 3, 8, 8), tmp_path / "net.onnx"
    names = {"input_names": ["x"], "output_names": ["y"]}
    axes = None if batch else {"x": {0: "n"}}
    torch.onnx.export(module, inputs[: batch or 2], file, dynamo=False, dynamic_axes=axes, **names)
    before, relu = file.read_bytes(), "/1/Relu_output_0"
    with torch.no_grad():
        expected = [module[:2](inputs).numpy(), module(inputs).numpy()]
    runs = [
        run(module, inputs, ["1", ""]),
        run(str(file), inputs.numpy(), [relu, "y"]),
        run(lambda x: (module[:2](x), module(x)), inputs),
    ]
    for ran in runs:
        for outputs in (ran.outputs, ran.similar):
            assert [values.shape for values in outputs.values()] == [e.shape for e in expected]
        for found, truth in zip(ran.outputs.values(), expected, strict=True):
            np.testing.assert_allclose(found, truth, atol=1e-5)
        assert not any(ran.doubts.values())
    np.testing.assert_allclose(runs[1].similar["y"], runs[0].similar["output"], atol=1e-5)
    assert relu in list_layers(file) and file.read_bytes() == before


def test_a_planted_identity_is_found_in_its_layer_alone(graph, tmp_path, cli, monkeypatch):
    file = graph(
        """(float[n, 7] x) => (float[n, 4] clean) {
            middle = Identity(x)
            clean = MatMul(middle, keep)
        }""",
        keep=np.eye(7, 4, dtype=np.float32),
    )
    model = onnx.load(file)
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "/block/middle"
    onnx.save(model, file)
    np.save(tmp_path / "inputs.npy", np.hstack([NOISE, np.eye(3)[PEOPLE]]))
    rows = (f"p{person},{row}" for row, person in enumerate(PEOPLE))
    (tmp_path / "labels.csv").write_text("\n".join(["subject,group", *rows]))
    monkeypatch.chdir(tmp_path)
    files = [file, "--inputs", tmp_path / "inputs.npy", "--labels", "labels.csv", "--out", "out"]
    layers = ["--layer", "/block/middle", "--layer", "clean"]
    flags = ["--no-pretrained", "--fail-on", "leaks", "--releases", "1"]
    assert cli("audit", *files, *layers, *flags)[0] == 1

    results = AuditResults.load(tmp_path / "out/results.json")
    assert results.leakage["/block/middle"]["subject"].value == 1
    clean = results.leakage["clean"]["subject"]
    assert clean.interval[0] < 1 / 3 < clean.interval[1] < clean.limit
    # The clean layer names nobody, but is a part of its input.
    assert all(clean.risks[name].value > 0.5 for name in ("inversion", "singling-out"))
    assert (results.model.kind, results.model.name) == ("onnx", "net.onnx")
    assert shlex.join(layers) in results.run.command
    assert str(tmp_path) not in (tmp_path / "out/results.json").read_text()
    assert cli("audit", file, "--list-layers")[:2] == (0, "x\n/block/middle\nclean\n")


def test_a_model_that_may_have_been_fed_wrongly_never_passes(tmp_path):
    """Each layer ignores its input, so only the doubts set the verdicts apart."""
    table = write_images(tmp_path, RANDOM.integers(256, size=(300, 8, 8), dtype=np.uint8), PEOPLE)

    def verdicts(layers, **keywords):
        random = np.random.default_rng(1)

        def model(batch):
            noise = random.normal(size=(len(batch), 2))
            return {"noise": noise, "dead": 0 * noise, "nan": np.where(noise > 2, np.nan, noise)}

        options = {"max_advantage": 0.4, "releases": 1, "pretrained": False}
        results = audit_module(model, labels=table, layers=layers, **options, **keywords)
        return results, [leaks["subject"].verdict for leaks in results.leakage.values()]

    stated, found = verdicts((), preprocessing={"scale": 255})
    assert found == ["within-limit", "inconclusive", "inconclusive"]
    assert "same values" in " ".join(stated.leakage["dead"]["subject"].notes)
    assert "NaN" in " ".join(stated.leakage["nan"]["subject"].notes)
    assert (stated.model.inputs, stated.model.preprocessing.scale) == ("stated", 255)
    assumed, found = verdicts("noise", preprocessing={"channels": "bgr"})
    assert found == ["inconclusive"] and assumed.model.inputs == "assumed"
    assert "BGR in 0..1" in " ".join(assumed.warnings)


def test_a_parent_is_a_tensor_that_every_path_goes_through(graph):
    file = graph(
        """(float[n, 4] x, float[n, 4] z) => (float[n, 4] mixed) {
            a = Relu(x)
            b = Neg(a)
            skip = Add(a, b)
            size = Shape(x)
            shaped = Reshape(skip, size)
            places = NonZero(x)
            count = Size(places)
            scale = Cast <to = 1> (count)
            counted = Mul(b, scale)
            yes = Constant <value = bool {1}> ()
            branch = If (yes) <
                then_branch = first () => (float[n, 4] t) { t = Add(b, x) },
                else_branch = second () => (float[n, 4] e) { e = Identity(b) }>
            mixed = Add(shaped, z)
        }"""
    )
    layers = ["a", "b", "skip", "shaped", "counted", "branch", "mixed"]
    assert open_model(file).parents(layers) == {"b": "a", "skip": "a", "shaped": "skip"}


@pytest.mark.parametrize("batch", ["n", 4])
def test_rows_are_found_on_any_axis_and_a_chance_length_is_refused(graph, batch):
    file = graph(
        f"""(float[{batch}, 4] x) => (float[4, {batch}] turned) {{
            turned = Transpose(x)
            zero = Constant <value_ints = [0]> ()
            pooled = ReduceMean <keepdims = 0> (x, zero)
            size = Shape(x)
        }}"""
    )
    np.testing.assert_array_equal(run(file, ROWS).outputs["turned"], ROWS)
    for layer in ("pooled", "size"):
        with pytest.raises(InputError, match=f"'{layer}' has no row"):
            run(file, ROWS, [layer])
    with pytest.raises(InputError, match=r"no layer 'turnde'\. Some that it has: turned"):
        run(file, ROWS, ["turnde"])


@pytest.mark.parametrize("batch", ["n", 1, 5])
def test_several_inputs_and_weights_in_a_data_file(graph, tmp_path, batch):
    weights = RANDOM.normal(size=(4, 3)).astype(np.float32)
    file = graph(
        f"""(float[{batch}, 4] x, float[{batch}, 4] z, float gain) => (float[{batch}, 3] y) {{
            scaled = Mul(z, gain)
            sum = Add(x, scaled)
            y = MatMul(sum, w)
        }}""",
        w=weights,
    )
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="w.bin", size_threshold=0)
    given = {"x": ROWS, "z": ROWS[::-1], "gain": np.float32(2)}
    np.savez(tmp_path / "inputs.npz", **given)
    for inputs in (given, tmp_path / "inputs.npz"):
        found = run(file, inputs, count=67).outputs["y"]
        np.testing.assert_allclose(found, (ROWS + 2 * ROWS[::-1]) @ weights, atol=1e-5)
    with pytest.raises(InputError, match="exactly those by name"):
        run(file, ROWS)
    with pytest.raises(InputError, match="numbers of rows differ"):
        run(file, given | {"z": ROWS[:60]}, count=67)
    (tmp_path / "w.bin").unlink()
    with pytest.raises(InputError, match="data file beside it"):
        run(file, given, count=67)


def test_a_damaged_file_is_refused(graph):
    file = identity_graph(graph, "float", "n, 4")
    whole = file.read_bytes()
    for content in (
        b"",
        b"version https://git-lfs",
        *(whole[:end] for end in range(1, len(whole), 7)),
    ):
        file.write_bytes(content)
        with pytest.raises(InputError, match=r"net\.onnx"):
            run(file, ROWS)


def test_arrays_go_in_as_given_or_not_at_all(graph):
    file = identity_graph(graph, "float16", "n, 4")
    np.testing.assert_array_equal(run(file, ROWS).outputs["y"], ROWS.astype(np.float16))
    assert "unscaled" in run(file, BYTES.reshape(-1, 4)).doubts["y"][0]
    for inputs, cause in [(1e6 * ROWS, "cannot hold"), (ROWS[:, :3], r"shape \(any, 4\)")]:
        with pytest.raises(InputError, match=cause):
            run(file, inputs)
    file = identity_graph(graph, "uint8", "n, 12, 10, 3")
    ran = run(file, BYTES)
    np.testing.assert_array_equal(ran.outputs["y"], BYTES)
    assert 4 < np.abs(ran.similar["y"] - BYTES.astype(int)).mean() < 8  # 30 dB
    with pytest.raises(InputError, match="cannot hold"):
        run(file, BYTES / 255)


@pytest.mark.parametrize(
    ("kind", "shape", "stated", "expected"),
    [
        ("float", "n, 3, 12, 10", {}, BYTES.transpose(0, 3, 1, 2) / 255),
        ("uint8", "1, h, w, 3", {"scale": 255, "channels": "bgr"}, BYTES[..., ::-1]),
        ("float16", "2, 12, 10, 3", {"scale": 255, "mean": 127.5, "std": 127.5}, BYTES / 127.5 - 1),
        (
            *("float", "n, c, h, w", {"mean": "0.1,0.2,0.3", "std": 0.5, "layout": "nhwc"}),
            (BYTES / 255 - [0.1, 0.2, 0.3]) / 0.5,
        ),
        ("float", "n, 1, 12, 10", {"scale": 255}, (BYTES @ [0.299, 0.587, 0.114])[:, None]),
    ],
)
def test_images_take_the_form_that_is_declared_or_stated(
    graph, tmp_path, kind, shape, stated, expected
):
    file, table = identity_graph(graph, kind, shape), write_images(tmp_path, BYTES)
    for inputs in [None, tmp_path, *[BYTES] * bool(stated)]:
        ran = run(file, inputs, table=table, **stated)
        np.testing.assert_allclose(ran.outputs["y"], expected, atol=1e-3)
        assert bool(ran.doubts["y"]) == (not stated)


@pytest.mark.parametrize(
    "stated",
    [
        {"scale": 1 / 255},
        {"mean": 127.5},
        {"scale": 255, "mean": 0.5},
        {"std": 0},
        {"mean": (0, 1)},
    ],
)
def test_preprocessing_in_the_wrong_units_is_refused(stated):
    with pytest.raises(InputError, match="preprocessing"):
        audit_module(np.ravel, BYTES, LABELS, preprocessing=stated)


def test_images_of_varied_size_arrive_whole(tmp_path):
    table = write_images(tmp_path, PHOTOS)
    corners = run(lambda batch: batch[:, :, -1, -1], None, table=table, scale=255).outputs["output"]
    np.testing.assert_allclose(corners, [photo[-1, -1] for photo in PHOTOS], atol=1e-3)
    with pytest.raises(InputError, match="--size"):
        run(nn.Identity(), None, table=table)
    assert run(nn.Identity(), None, table=table, size="16x8").outputs["output"].shape[2:] == (16, 8)
    (tmp_path / "3.png").unlink()
    with pytest.raises(InputError, match=r"missing, such as .*3\.png"):
        run(nn.Identity(), None, table=table)


def test_a_callable_gets_numpy_and_may_work_in_place():
    def model(batch):
        assert type(batch) is np.ndarray
        batch *= 2
        return {"doubled": batch, "word": [str(row[0]) for row in batch], "loss": batch.sum()}

    inputs = ROWS.copy()
    outputs = run(model, inputs, ["doubled", "word"]).outputs
    np.testing.assert_array_equal(inputs, ROWS)
    np.testing.assert_array_equal(outputs["doubled"], 2 * ROWS)
    assert outputs["word"].tolist() == [str(value) for value in 2 * ROWS[:, 0]]
    assert list(run(lambda batch: [batch, batch], ROWS[:66]).outputs) == ["output[0]", "output[1]"]
    with pytest.raises(InputError, match=r"'loss' has the shape \(\) for 64 inputs"):
        run(model, inputs)
    with pytest.raises(InputError, match="no regular array"):
        run(print, inputs[:1])


def test_an_output_that_is_named_like_a_key_is_audited():
    labels = {name: column[:30] for name, column in LABELS.items()}
    results = audit_module(lambda batch: {"subject": batch}, PEOPLE[:30], labels, releases=1)
    assert results.leakage["subject"]["subject"].value == 1


def test_a_timm_folder_runs_with_its_own_preprocessing(tmp_path):
    import timm
    from timm.models._hub import save_for_hf

    own = {"mean": (0.1, 0.2, 0.3), "std": (0.5, 0.5, 0.5), "input_size": (3, 32, 32)}
    module = timm.create_model("test_resnet", pretrained_cfg_overlay=own | {"crop_pct": 1}).eval()
    folder = tmp_path / "weights"
    folder.mkdir()
    save_for_hf(module, folder, safe_serialization=True)
    images = RANDOM.integers(256, size=(4, 32, 32, 3), dtype=np.uint8)
    ready = ((images / 255 - own["mean"]) / 0.5).transpose(0, 3, 1, 2)
    with torch.no_grad():
        expected = module(torch.tensor(ready).float())
    table = write_images(tmp_path, images)
    for inputs, how in [(None, "own"), (images, "own"), (ready, "as given")]:
        ran = run(folder, inputs, table=table)
        np.testing.assert_allclose(ran.outputs["output"], expected, atol=1e-5)
        assert (ran.model.name, ran.model.inputs, ran.doubts["output"]) == ("weights", how, [])
    for raw in (images / 255, images / 1):
        assert "range" in run(folder, raw.transpose(0, 3, 1, 2)).doubts["output"][0]
    with pytest.raises(InputError, match="its own preprocessing"):
        run(folder, images, mean=0.5)


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_a_transformers_folder_runs_its_vision_tower(tiny_backbone, tmp_path, family):
    import transformers

    folder = shutil.copytree(tiny_backbone(family), tmp_path / family)
    table, pooled = write_images(tmp_path, PHOTOS), "output[pooler_output]"
    assert run(folder, None, [pooled], table).model.inputs == "assumed"
    processor = transformers.SiglipImageProcessor(size={"height": 32, "width": 32}, image_mean=0.3)
    processor.save_pretrained(folder)
    pixels = processor([Image.fromarray(photo) for photo in PHOTOS], return_tensors="pt")
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(folder).get_image_features(**pixels)
    block = "vision_model.encoder.layers.1"
    ran = run(folder, None, [pooled, block], table)
    assert set(ran.outputs) == {pooled, block} and ran.model.inputs == "own"
    np.testing.assert_allclose(ran.outputs[pooled], expected.pooler_output, atol=1e-4)
    assert not any(name.startswith("text") for name in list_layers(folder))

    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text("raise SystemExit('remote code ran')")
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="cannot be loaded"):
        open_model(folder)


def test_bytes_that_transformers_would_cast_unscaled_are_doubted(tiny_backbone):
    images = RANDOM.integers(256, size=(4, 3, 32, 32), dtype=np.uint8)
    for inputs, doubted in ((images, True), (images / np.float32(255), False)):
        ran = run(tiny_backbone("clip"), inputs, ["output[pooler_output]"])
        assert ("unscaled" in str(ran.doubts)) == doubted


def test_a_name_on_the_hub_and_in_timm_is_one_model(tmp_path):
    table = write_images(tmp_path, PHOTOS[:2])
    by_hub, bare = (run(name, None, table=table) for name in ("timm/resnet18.a1_in1k", "resnet18"))
    np.testing.assert_array_equal(by_hub.outputs["output"], bare.outputs["output"])
    assert by_hub.model == bare.model and len(bare.model.revision) == 40


def test_a_mistyped_file_goes_to_no_hub(tmp_path, monkeypatch, cli):
    monkeypatch.setattr("veilcam.foreign._pretrained.locate", lambda name, *_: pytest.fail(name))
    monkeypatch.chdir(tmp_path)
    table = write_images(tmp_path, BYTES)
    (tmp_path / "models").mkdir()
    for name in ("featurs.npy", "net.onnx", "exports/ann", "resnet18"):
        status, _, error = cli("audit", name, "--labels", table)
        assert status == 2 and name in error
    assert "--model resnet18" in error
    for name in ("models/ann", "away/net.onx", "./away/ann", "a/b/c", "resnet19", "models", ""):
        with pytest.raises(InputError):
            audit_module(name, labels=table)
    np.save("features.npy", BYTES)
    assert "--layer does not" in cli("audit", "features.npy", "--labels", table, "--layer", "a")[2]
    assert cli("audit", "features.npy", "--model", "resnet18", "--labels", table)[0] == 2
    assert cli("audit", "features.npy")[0] == 2
