"""The one way to pretrained weights: the Hugging Face hub, a folder, or PyTorch's downloads."""

import hashlib
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.core.keys import file_digest
from veilcam.core.rehearsal import may_download_backbones

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))  # mean and standard deviation

_TIMEOUT_S = 5
_SETTINGS_SUFFIXES = {".json", ".txt", ".jinja", ".model"}


def locate(name: str, may_download: bool, role: str = "backbone") -> tuple[str, str]:
    """Return a folder's absolute path and a digest of its weights, or a hub name and its commit."""
    from huggingface_hub import hf_hub_download

    if (folder := expand_home(name)).is_dir():
        return str(folder.resolve()), _digest(folder, role)
    if folder.is_absolute():
        raise InputError(f"{role} {name}: no such folder. Check the path.")
    if not may_download:
        raise InputError(f"{role} {name}: is no folder, and downloads are off. Name a folder.")
    with fetching(name, role):
        return name, Path(hf_hub_download(name, "config.json")).parent.name


def pinned(name: str, revision: str, role: str = "backbone") -> dict[str, Any]:
    """Return the arguments with which transformers loads that revision without remote code."""
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    if Path(name).is_absolute() and _digest(Path(name), role) != revision:
        raise InputError(
            f"{role} {name}: holds other weights than the model was trained on. "
            "Restore them, or train again."
        )
    return {"revision": revision, "trust_remote_code": False}


def settings_digests(name: str) -> list[tuple[str, str]]:
    """Digest what a folder's revision leaves out: configuration, tokenizer and chat template."""
    files = sorted(Path(name).glob("*")) if Path(name).is_absolute() else []
    return [(file.name, file_digest(file)) for file in files if file.suffix in _SETTINGS_SUFFIXES]


def public_name(name: str) -> str:
    """Return the name to show in results, which for a folder leaves out where it lies."""
    return Path(name).name if Path(name).is_absolute() or name.startswith("~") else name


@contextmanager
def fetching(name: str, role: str = "backbone") -> Iterator[None]:
    """Turn any failure to load `name` inside the block into an `InputError`."""
    # transformers remarks on its own defaults, which a user can do nothing about.
    logger = logging.getLogger("transformers.configuration_utils")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:  # neither library has a common type for "cannot be had"
        raise InputError(
            f"{role} {name}: cannot be loaded ({type(error).__name__}). Check the name and "
            "the network, or download the model and name its folder."
        ) from error
    finally:
        logger.setLevel(level)


def torchvision_file(url: str) -> Path | None:
    """Return the cached file of these weights, or None if it cannot be downloaded.

    torchvision's own download prints on stdout and has no timeout.
    """
    import torch
    from huggingface_hub import constants

    path = Path(torch.hub.get_dir(), "checkpoints", Path(url).name)
    if path.is_file():
        return path
    if constants.HF_HUB_OFFLINE:
        return None
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_S)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), hash_prefix=path.stem.rpartition("-")[2])
    except Exception:  # no network, a broken reply, a wrong hash, or no room for the file
        return None
    finally:
        socket.setdefaulttimeout(before)
    return path


def _digest(folder: Path, role: str) -> str:
    if not folder.is_dir():
        raise InputError(
            f"{role} {folder}: no such folder. If it has moved, correct `{role}` in model.json."
        )
    digest = hashlib.sha256()
    for file in sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _is_on_this_machine(name: str, revision: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_absolute():
        return True
    config = try_to_load_from_cache(name, "config.json", revision=revision)
    files = Path(config).parent.iterdir() if isinstance(config, str) else ()
    return any(file.suffix in (".safetensors", ".bin") for file in files)


def load_checkpoint_strictly(
    loader: Any, name: str, revision: str, role: str, dtype: Any, new_layers: tuple[str, ...] = ()
) -> Any:
    """`loader.from_pretrained`, which on its own would draw every missing tensor at random.

    Args:
        loader: A model class of transformers.
        name: A model on the hub, or a folder.
        revision: The hub's commit, or the folder's digest.
        role: "backbone" or "detector", for messages.
        dtype: Of the weights in memory.
        new_layers: Prefixes of the tensors that the checkpoint need not hold.
    """
    source = pinned(name, revision, role)
    if not (may_download_backbones() or _is_on_this_machine(name, revision)):
        raise InputError(
            f"{role} {name}: a dry run downloads no such weights, and cannot go on without these. "
            f"Fetch them with `hf download {name}`, or start the study, which does."
        )
    with fetching(name, role):
        model, report = loader.from_pretrained(
            name, dtype=dtype, output_loading_info=True, ignore_mismatched_sizes=True, **source
        )
    missing = {*report["missing_keys"], *(tensor for tensor, *_ in report["mismatched_keys"])}
    if missing := {tensor for tensor in missing if not tensor.startswith(new_layers)}:
        raise InputError(
            f"{role} {name}: its weights lack {len(missing)} of the model's tensors, or have them "
            f"in another shape, such as {min(missing)}. Download the whole model again, or name "
            "weights that fit its config.json."
        )
    return model
