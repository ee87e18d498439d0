"""The describe models that can be named. The first is the default."""

from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.describe._network import describe_network

MODELS = {
    "smolvlm-256m": Architecture(
        lambda settings, _: describe_network(settings),
        input_size=(128, 128),
        working_size=(128, 128),
        backbone="HuggingFaceTB/SmolVLM-256M-Instruct",
    ),
    "qwen3-vl-8b": Architecture(
        lambda settings, _: describe_network(settings),
        input_size=(320, 320),
        working_size=(320, 320),
        backbone="Qwen/Qwen3-VL-8B-Instruct",
    ),
}
