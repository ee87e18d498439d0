"""Models of timm and transformers, from the hub or a folder, with their own preprocessing."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from veilcam.audit import ModuleRun
from veilcam.core.errors import InputError, warn
from veilcam.foreign._model import UNSCALED_BYTES, Prepare, doubted
from veilcam.foreign._python import TorchModel
from veilcam.formats import AuditedModel, Preprocessing
from veilcam.nn import fetching, load_checkpoint_strictly, locate, pick_device, pinned, public_name

_ROLE = "model"
_NOT_PREPROCESSED = (
    "The inputs went in as given, but their range is not the one that the model's own "
    "preprocessing gives, so a failed attack shows nothing. Give the images as files or as uint8."
)

Transform = Callable[[Image.Image], Any]


class PretrainedModel(TorchModel):
    def __init__(
        self,
        module: nn.Module,
        kind: Literal["timm", "transformers"],
        source: tuple[str, str],
        load_transform: Callable[[], Transform | None],
    ) -> None:
        self.module, self._load_transform = module.to(pick_device()), load_transform
        self.description = AuditedModel(kind=kind, name=public_name(source[0]), revision=source[1])

    @cached_property
    def own_preprocessing(self) -> Prepare | None:
        transform = self._load_transform()
        return transform and (
            lambda image: transform(Image.fromarray(np.rint(255 * image).astype(np.uint8)))
        )

    def image_input(self, stated: Preprocessing) -> tuple[Preprocessing, np.dtype]:
        config = getattr(self.module, "config", None)
        size = getattr(getattr(config, "vision_config", config), "image_size", None)
        values = {"size": size or ()} | stated.model_dump(exclude_unset=True)
        return super().image_input(Preprocessing.checked(values))

    def run(self, batches: Iterable[Any], layers: Sequence[str], seed: int) -> ModuleRun:
        ends: list[float] = []
        types = set()

        def watched() -> Iterator[Any]:
            for batch in batches:
                if (pixels := _pixels(batch)) is not None and pixels.ndim > 3:
                    ends.extend((float(pixels.min()), float(pixels.max())))
                    types.add(pixels.dtype)
                yield batch

        try:
            ran = super().run(watched(), layers, seed)
        except InputError:
            raise
        except (RuntimeError, ValueError, TypeError, AssertionError, IndexError) as error:
            raise InputError(
                f"{_ROLE} {self.description.name}: cannot run on these inputs ({error}). Give "
                "images as files or as uint8, or else the arrays that the model takes."
            ) from error
        if self.description.inputs != "as given" or not ends:
            return ran
        if self._is_out_of_range(min(ends), max(ends)):
            doubt = _NOT_PREPROCESSED
        elif types & {torch.uint8, np.dtype(np.uint8)}:  # transformers casts them in silence
            doubt = UNSCALED_BYTES
        else:
            return ran
        warn(doubt)
        return doubted(ran, [doubt])

    def _is_out_of_range(self, low: float, high: float) -> bool:
        if self.own_preprocessing is None:
            return False
        images = (np.full((32, 32, 3), level, np.float32) for level in (0, 1))
        dark, bright = (_pixels(self.own_preprocessing(image)) for image in images)
        if dark is None or bright is None:
            return False
        black, white = float(dark.min()), float(bright.max())
        return black < 0 <= low or high > 2 * white - black or (high <= 1 and white >= 255)


def _pixels(batch: Any) -> Tensor | np.ndarray | None:
    if isinstance(batch, Mapping):
        batch = batch.get("pixel_values")
    first = batch[0] if isinstance(batch, list | tuple) else batch
    return first if isinstance(first, Tensor | np.ndarray) else None


def from_timm_registry(name: str) -> PretrainedModel:
    """Return the model that timm knows by `name`. A name that it lacks goes to no hub."""
    import timm

    published = timm.list_pretrained()
    if name not in published and not any(known.startswith(f"{name}.") for known in published):
        near = get_close_matches(name, published, 3, 0.5)
        raise InputError(
            f"{_ROLE} {name}: is no folder, and timm has no pretrained model of that name. "
            + (f"Some that it has: {', '.join(near)}. " if near else "")
            + "Give an .onnx file, a model's folder, or a name such as facebook/dinov2-small."
        )
    stated = timm.get_pretrained_cfg(name)
    if stated is None or not stated.hf_hub_id:
        raise InputError(f"{_ROLE} {name}: is not on the hub. Load it, and pass the module.")
    return _timm_model(name, locate(stated.hf_hub_id, True, _ROLE))


def from_hub_or_folder(name: str) -> PretrainedModel:
    """Return the timm or transformers model that its config.json describes."""
    from huggingface_hub import hf_hub_download

    source = found, revision = locate(name, True, _ROLE)
    is_local = Path(found).is_absolute()
    with fetching(name, _ROLE):
        file = (
            Path(found, "config.json")
            if is_local
            else Path(hf_hub_download(found, "config.json", revision=revision))
        )
        config = json.loads(file.read_bytes())
        is_timm = "architecture" in config and "model_type" not in config
    if is_timm:
        return _timm_model(
            f"local-dir:{found}" if is_local else f"hf-hub:{found}@{revision}", source
        )
    return _transformers_model(*source)


def _timm_model(timm_name: str, source: tuple[str, str]) -> PretrainedModel:
    import timm
    from timm.data import create_transform, resolve_model_data_config

    with fetching(source[0], _ROLE), torch.random.fork_rng(devices=[]):
        module = timm.create_model(timm_name, pretrained=True)
    config = resolve_model_data_config(module)
    transform, mode = create_transform(**config), "L" if config["input_size"][0] == 1 else "RGB"
    return PretrainedModel(
        module, "timm", source, lambda: lambda image: transform(image.convert(mode))[None].numpy()
    )


def _transformers_model(name: str, revision: str) -> PretrainedModel:
    import transformers

    source = pinned(name, revision, _ROLE)
    with fetching(name, _ROLE):
        config = transformers.AutoConfig.from_pretrained(name, **source)
    # The class that was saved, since AutoModel would drop its head.
    loader = getattr(transformers, next(iter(config.architectures or []), ""), None)
    if not (isinstance(loader, type) and issubclass(loader, transformers.PreTrainedModel)):
        loader = transformers.AutoModel
    module = load_checkpoint_strictly(loader, name, revision, _ROLE, torch.float32)
    if hasattr(module, "get_image_features") and hasattr(module, "get_text_features"):
        module.forward = module.get_image_features
        for text_tower in [part for part, _ in module.named_children() if part.startswith("text")]:
            delattr(module, text_tower)

    def load_transform() -> Transform | None:
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(name, **source)
        except (OSError, ValueError):  # it was saved without one
            return None
        return lambda image: {
            key: values.numpy()
            for key, values in processor(images=image, return_tensors="pt").items()
            if isinstance(values, Tensor)
        }

    return PretrainedModel(module, "transformers", (name, revision), load_transform)
