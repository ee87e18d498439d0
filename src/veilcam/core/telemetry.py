"""Switch off the usage reports of the libraries that veilcam depends on."""

import os
import sys

OPT_OUTS = {
    # ONNX Runtime reads this once, as it is imported. Its own switch acts only after a first event.
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",
    # Otherwise transformers sends the name of an older checkpoint to a service that converts it.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def switch_off_telemetry() -> None:
    """Opt out for this process and for every process that it starts."""
    os.environ.update(OPT_OUTS)
    # The hub's client has read its variable already if the caller imported it before veilcam.
    if hub_constants := sys.modules.get("huggingface_hub.constants"):
        vars(hub_constants)["HF_HUB_DISABLE_TELEMETRY"] = True
