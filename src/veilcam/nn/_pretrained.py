"""Loading a transformers checkpoint whole, or not at all."""

from typing import Any

from veilcam.core.errors import InputError
from veilcam.nn._hub import fetching, pinned

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))  # mean and standard deviation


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
