"""TimeSformer with attention over space only (Bertasius et al., 2021), on a ViT of timm."""

from typing import Any

from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.formats import Encoder
from veilcam.tasks.action.networks._libraries import Timm, as_images


class SpaceOnlyTimeSformer(Timm):
    """Each frame passes the ViT alone, and the class tokens are averaged before its last norm."""

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        from timm.models.vision_transformer import VisionTransformer

        model = self.image_model(encoder.backbone, pretrained)
        if not (isinstance(model, VisionTransformer) and model.global_pool == "token"):
            raise InputError(
                f"backbone {encoder.backbone}: is no ViT with a class token. "
                "Use one, such as vit_base_patch16_224."
            )
        return _SpaceOnly(model)


class _SpaceOnly(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.norm = model, model.norm
        model.norm = nn.Identity()

    def forward(self, clips: Tensor) -> Tensor:
        return self.norm(self.model(as_images(clips)).unflatten(0, (len(clips), -1)).mean(1))
