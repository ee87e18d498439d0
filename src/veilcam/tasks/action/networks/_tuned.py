"""`mspnet`: MSPNet on a pretrained image-text model, as in the paper."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from veilcam.core.keys import key
from veilcam.formats import ModelSettings
from veilcam.nn import FusionTransformer, Layer, VideoPrompts
from veilcam.tasks.action.networks._checkpoints import renamed_weights
from veilcam.tasks.action.networks._image_text import label_vectors, load_image_text
from veilcam.tasks.action.networks._mspnet import MSPNet
from veilcam.tasks.action.networks._preprocessing import Preprocessing
from veilcam.tasks.action.networks._tower import Tower

_TRAVEL = 3  # numbers for each frame, on how the crop travels


class TunedMSPNet(MSPNet):
    """The new layers start by changing nothing, so that untrained it classifies as its backbone."""

    classes: Tensor

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        assert settings.encoder and settings.encoder.towers
        self.encoder, self.labels = settings.encoder, settings.labels
        self.shape = shape = settings.encoder.towers
        width = shape.fusion.width
        self.front = Preprocessing((self.encoder.resolution,) * 2, settings.without)
        self.tower = Tower(self.encoder, shape)
        self.travel = nn.Linear(_TRAVEL, width)
        self.fusion = FusionTransformer(self.encoder.frames, Layer(**shape.fusion.model_dump()))
        self.prompts = VideoPrompts(Layer(**shape.prompts.model_dump()), shape.prompt_layers)
        # X-CLIP's prompts read the mean frame's patches. Equation 6 has only its vector.
        self.patch_context = None
        if shape.family == "xclip":
            self.patch_context = nn.Sequential(
                nn.LayerNorm(shape.layer.width, shape.layer.eps),
                nn.Linear(shape.layer.width, width, bias=False),
            )
        self.log_scale = nn.Parameter(torch.zeros(()))  # of 1 / tau
        self.register_buffer("classes", torch.zeros(len(settings.labels), width))
        self._zero_new_layers()
        if shape.frozen:
            self.front.requires_grad_(False)
            self.stem_key = key(self.encoder.model_dump(), settings.without)

    def stem(self, images: Tensor) -> Tensor:
        inputs, travel = self.front.preprocess(images)
        tokens = self.tower.lower(self._standardised(inputs))
        return torch.cat([travel, tokens.flatten(2)], 2)

    def frame_vectors(self, stem: Tensor) -> tuple[Tensor, Tensor]:
        """Return H of equation 5, and the tokens that it was pooled from."""
        tokens = self.tower.upper(stem[..., _TRAVEL:].unflatten(2, (-1, self.shape.layer.width)))
        return self.tower.pool(tokens) + self.travel(stem[..., :_TRAVEL]), tokens

    def finish(self, stem: Tensor) -> Tensor:
        frames, tokens = self.frame_vectors(stem)
        context = frames.mean(1)
        video = self.fusion(frames) + context
        if self.patch_context:
            context = self.patch_context(tokens[:, :, 1:]).mean(1).flatten(1)
        return torch.cat([video, context], 1)

    def score(self, embedding: Tensor) -> Tensor:
        return self.similarity(embedding, self.classes) * self.log_scale.exp()

    def attention(self, images: Tensor) -> tuple[Tensor, Tensor]:
        inputs = self.front.preprocess(images)[0]
        return self.front.in_unit_range(inputs), self.tower.attention(self._standardised(inputs))

    def load_pretrained(self) -> None:
        self.load_state_dict(self.state_dict() | self._published())
        self.relabel(self.labels)

    def relabel(self, labels: Sequence[str]) -> None:
        """Score these labels from now on, whether or not they were trained."""
        self.classes = label_vectors(self.encoder, labels).to(self.classes)

    def new_layers(self) -> list[nn.Parameter]:
        added = ("front.", "travel.", "fusion.", "prompts.", "patch_context.")
        within = (".message.", ".temporal_fusion.", ".gate")
        return [
            weight
            for name, weight in self.named_parameters()
            if name.startswith(added) or any(part in name for part in within)
        ]

    def _published(self) -> dict[str, Tensor]:
        model, _ = load_image_text(self.encoder.backbone, self.encoder.revision)
        return renamed_weights(model.state_dict(), self.shape, self.tower.grid)

    def _standardised(self, inputs: Tensor) -> Tensor:
        return self.front.standardised(inputs, self.encoder.mean, self.encoder.std)

    def _zero_new_layers(self) -> None:
        outputs = ("out_proj", "feed_forward.3")
        last = tuple(f"feed_forwards.{index}.3" for index in range(self.shape.prompt_layers))
        for part in (self.fusion, self.prompts):
            for name, weight in part.named_parameters():
                if name.rpartition(".")[0].endswith(outputs + last):
                    nn.init.zeros_(weight)
        for weight in (*self.travel.parameters(), self.fusion.positions):
            nn.init.zeros_(weight)
