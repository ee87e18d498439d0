"""MSPNet (Liu et al., figure 5) after its frame encoder: fusion, prompts and cosine scores."""

from torch import Tensor
from torch.nn import functional

from veilcam.nn import FusionTransformer, VideoPrompts
from veilcam.tasks.action.networks._base import ActionNetwork


class MSPNet(ActionNetwork):
    """Its embedding is the video vector, followed by the context of the prompts."""

    fusion: FusionTransformer
    prompts: VideoPrompts

    def similarity(self, embedding: Tensor, classes: Tensor) -> Tensor:
        """Return sim(v, t_v) of equation 7, given one vector t for each class."""
        vectors = embedding.unflatten(1, (-1, classes.shape[1]))
        prompts = self.prompts(classes, vectors[:, 1:])
        return functional.cosine_similarity(vectors[:, :1], prompts, dim=-1)
