"""From the name of a face recogniser to its files."""

import re
from importlib.util import find_spec
from pathlib import Path

from veilcam.attacks.faces._dlib import DlibRecogniser
from veilcam.attacks.faces._interface import Recogniser
from veilcam.attacks.faces._onnx import OnnxRecogniser
from veilcam.attacks.faces.port._recogniser import DefaultRecogniser
from veilcam.core.errors import InputError

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.onnx))?")


def load_recogniser(name: str | None) -> Recogniser:
    """`dlib`, `dlib:FOLDER`, an .onnx file, a folder, `owner/repo` or `owner/repo/file.onnx`.

    None gives the default.
    """
    if name is None:
        return DefaultRecogniser()
    kind, _, folder = name.partition(":")
    if kind == "dlib":
        return DlibRecogniser(Path(folder).expanduser() if folder else None)
    path, on_hub = Path(name).expanduser(), _HUB_NAME.fullmatch(name)
    if not (name and path.exists()) and not (on_hub and not on_hub[1].endswith(".onnx")):
        raise InputError(
            f"{name!r}: no such face recogniser. Give dlib, dlib:FOLDER, an .onnx file, a folder "
            "that holds one, or a hub name such as owner/repo or owner/repo/file.onnx."
        )
    if find_spec("onnxruntime") is None:
        raise InputError(f"{name} needs ONNX Runtime. Run: pip install onnxruntime")
    if on_hub and not path.exists():
        path = _download(name, *on_hub.groups())
    if not path.is_dir():
        return OnnxRecogniser(path, _detector(list(path.parent.glob("*.onnx"))))
    return _from_folder(name, path)


def _download(name: str, repository: str, file: str | None) -> Path:
    from huggingface_hub import snapshot_download

    advice = "Check the name and the network, or download the model and give its path."
    try:
        wanted = [file, "*[yY]u[nN]et*.onnx"] if file else ["*.onnx"]
        path = Path(snapshot_download(repository, allow_patterns=wanted), file or "")
    except Exception as error:  # the hub's client has no common type for "cannot be reached"
        raise InputError(f"{name}: no such path, and the hub did not give it. {advice}") from error
    if not path.exists():
        raise InputError(f"{name}: {repository} holds no file {file}. {advice}")
    return path


def _from_folder(name: str, folder: Path) -> Recogniser:
    """Model packs hold other networks too, so the recogniser is the one that runs as such."""
    files = _full_precision_first(list(folder.rglob("*.onnx")))
    models: list[Path] = []
    refusals = []
    for file in files:
        if _is_yunet(file) or (models and _is_quantised(file) and not _is_quantised(models[0])):
            continue
        try:
            OnnxRecogniser(file, None)
        except InputError as refusal:
            refusals.append(str(refusal))
        else:
            models.append(file)
    if not models:
        cause = refusals[0] if refusals else "Put an .onnx file of one there."
        raise InputError(f"{name}: holds no ArcFace or SFace model. {cause}")
    if len(models) > 1:
        choices = ", ".join(f"{name}/{file.relative_to(folder).as_posix()}" for file in models)
        raise InputError(f"{name}: holds several face recognisers. Give one of: {choices}")
    return OnnxRecogniser(models[0], _detector(files))


def _detector(files: list[Path]) -> Path | None:
    return next(filter(_is_yunet, _full_precision_first(files)), None)


def _full_precision_first(files: list[Path]) -> list[Path]:
    return sorted(files, key=lambda file: (_is_quantised(file), file))


def _is_yunet(file: Path) -> bool:
    return "yunet" in file.name.lower()


def _is_quantised(file: Path) -> bool:
    return "int8" in file.name.lower()
