"""An ONNX file, of which any tensor can be tapped. The file itself is only read."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from veilcam.audit import ModuleRun, run_batches, unknown_layer
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import file_digest, key
from veilcam.data.features import as_array
from veilcam.foreign._graph import dominators, nearest_parents
from veilcam.foreign._model import UNSCALED_BYTES, Model, doubted
from veilcam.foreign._session import Feeds, Input, Session
from veilcam.formats import AuditedModel, Preprocessing

_WHITE_OF_BYTES = 255


class OnnxModel(Model):
    def __init__(self, path: Path) -> None:
        self._path, self._doubts = path, list[str]()
        if not path.is_file():
            raise InputError(f"{path}: no such file. Check the path.")
        damaged = InputError(f"{path}: is damaged, or is no ONNX model. Copy or export it again.")
        try:
            self._model = onnx.load(path, "protobuf", load_external_data=False)
            self._tensors = list(dominators(self._model.graph, ()))
        except (DecodeError, CycleError) as error:
            raise damaged from error
        graph = self._model.graph
        self._inputs = [self._input(entry) for entry in graph.input if entry.name in self._tensors]
        self._outputs = [entry.name for entry in graph.output]
        if not (self._inputs and self._outputs):
            raise damaged
        self.description = AuditedModel(kind="onnx", name=path.name)

    def layer_names(self) -> list[str]:
        return self._tensors

    def parents(self, layers: Sequence[str]) -> dict[str, str]:
        return nearest_parents(self._model.graph, self._checked(layers))

    def image_input(self, stated: Preprocessing) -> tuple[Preprocessing, np.dtype]:
        entry, *others = self._inputs
        if others or len(entry.shape) != 4:
            raise InputError(
                f"{self._path}: takes {self._signature()}, which is not one batch of images. "
                "Give the inputs as arrays: a .npy file, or a .npz file with one for each name."
            )
        fitting = [
            layout for layout, axis in (("nchw", 1), ("nhwc", 3)) if entry.shape[axis] in (1, 3)
        ]
        layout = fitting[0] if len(fitting) == 1 else stated.layout
        sides = list(entry.shape[1:])
        declared: dict[str, Any] = {"layout": layout}
        if sides.pop(0 if layout == "nchw" else 2) == 1:
            declared["channels"] = "grey"
        if all(sides):
            declared["size"] = sides
        if is_integer := entry.dtype.kind in "iu":
            declared["scale"] = _WHITE_OF_BYTES
        form = Preprocessing.checked(declared | stated.model_dump(exclude_unset=True))
        if is_integer and not _fits_integers(form, entry.dtype):
            raise InputError(
                f"{self._path}: takes {entry.dtype}, which cannot hold images as {form}. "
                f"Give --scale {_WHITE_OF_BYTES}, and leave --mean and --std out."
            )
        return form, entry.dtype if is_integer else np.dtype(np.float32)

    def run(self, batches: Iterable[Any], layers: Sequence[str], seed: int) -> ModuleRun:
        tapped, outputs = self._checked(layers), self._model.graph.output
        known = {entry.name for entry in outputs}
        outputs.extend(onnx.ValueInfoProto(name=name) for name in tapped if name not in known)
        session = Session(self._path, self._model.SerializeToString(), self._inputs, tapped)
        self.description.revision = self._digest()
        ran = run_batches(lambda batch: session(self._feeds(batch)), batches, seed)
        return doubted(ran, self._doubts)

    def _checked(self, layers: Sequence[str]) -> list[str]:
        tapped = list(dict.fromkeys(layers or self._outputs))
        graph = self._model.graph
        fixed = {name for node in graph.node for name in node.output if name}
        fixed |= {tensor.name for tensor in graph.initializer}
        for name in tapped:
            if name in self._tensors:
                continue
            if name not in fixed:
                raise InputError(
                    f"{self._path}: {unknown_layer(name, self._tensors)} See --list-layers."
                )
            raise InputError(
                f"{self._path}: {name!r} has no row for each input, since it does not depend on "
                "their values. Name other tensors with --layer."
            )
        return tapped

    def _feeds(self, batch: Any) -> Feeds:
        if not isinstance(batch, Mapping):
            batch = {self._inputs[0].name: batch[0] if isinstance(batch, list | tuple) else batch}
        if batch.keys() != {entry.name for entry in self._inputs}:
            raise InputError(
                f"{self._path}: takes {self._signature()}. Give exactly those by name, in a "
                "mapping or a .npz file."
            )
        return {
            entry.name: self._cast(as_array(batch[entry.name]), entry) for entry in self._inputs
        }

    def _cast(self, values: np.ndarray, entry: Input) -> np.ndarray:
        """Floats may be rounded to the model's precision. No other value may change."""
        to_floats = entry.dtype.kind == "f"
        if to_floats and values.dtype == np.uint8 and not self._doubts:
            warn(UNSCALED_BYTES)
            self._doubts.append(UNSCALED_BYTES)
        if (values.dtype.kind in "biuf") == (entry.dtype.kind in "biuf"):
            with np.errstate(invalid="ignore", over="ignore"):
                cast = values.astype(entry.dtype, copy=False)
            if np.array_equal(*(map(np.isinf, (cast, values)) if to_floats else (cast, values))):
                return cast
        raise InputError(
            f"{self._path}: takes {entry}, which cannot hold these {values.dtype} values. "
            "Convert them as the model expects."
        )

    def _input(self, entry: onnx.ValueInfoProto) -> Input:
        tensor = entry.type.tensor_type
        if not tensor.elem_type:
            raise InputError(f"{self._path}: its input {entry.name!r} is no tensor. Export it so.")
        shape = tuple(side.dim_value if side.dim_value > 0 else None for side in tensor.shape.dim)
        return Input(entry.name, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape)

    def _signature(self) -> str:
        return " and ".join(map(str, self._inputs))

    def _digest(self) -> str:
        """The file's SHA-256 or, if it has data files, a digest of them all."""
        stored = (
            entry for tensor in self._model.graph.initializer for entry in tensor.external_data
        )
        beside = sorted({entry.value for entry in stored if entry.key == "location"})
        files = [self._path, *(self._path.parent / name for name in beside)]
        digests = [file_digest(file) for file in files if file.is_file()]
        return key(*digests) if beside else digests[0]


def _fits_integers(form: Preprocessing, dtype: np.dtype) -> bool:
    black, white = ((level - np.array(form.mean)) / form.std for level in (0, form.scale))
    limits = np.iinfo(dtype)
    within = limits.min <= black.min() and white.max() <= limits.max
    return bool(within and (white - black).min() >= _WHITE_OF_BYTES)
