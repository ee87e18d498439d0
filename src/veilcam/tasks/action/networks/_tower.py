"""An image-text model's vision tower as MSPNet's Inter-frame Interaction Transformer."""

import torch
from torch import Tensor, nn

from veilcam.formats import Encoder, Towers
from veilcam.nn import FrameBlock, InterFrameBlock, Layer, feed_forward


class Tower(nn.Module):
    """From standardised images (clips, frames, 3, side, side) to a vector for each frame."""

    def __init__(self, encoder: Encoder, shape: Towers) -> None:
        super().__init__()
        layer, width, siglip = Layer(**shape.layer.model_dump()), shape.layer.width, shape.siglip
        self.frozen, self.grid = shape.frozen, encoder.resolution // shape.patch

        def block(frozen: bool) -> FrameBlock | InterFrameBlock:
            if shape.family == "xclip":
                return InterFrameBlock(layer)
            if frozen:  # its gate could never open
                return FrameBlock(layer)
            return InterFrameBlock(layer, gated=True, class_token=not siglip)

        self.patches = nn.Conv2d(3, width, shape.patch, shape.patch, bias=siglip)
        self.class_token = None if siglip else nn.Parameter(0.02 * torch.randn(width))
        self.positions = nn.Parameter(0.02 * torch.randn(self.grid**2 + (not siglip), width))
        self.first_norm = nn.Identity() if siglip else nn.LayerNorm(width, layer.eps)
        self.blocks = nn.ModuleList(block(index < shape.frozen) for index in range(shape.depth))
        self.last_norm = nn.LayerNorm(width, layer.eps)
        self.head = (
            _AttentionPool(layer) if siglip else nn.Linear(width, shape.fusion.width, bias=False)
        )
        if shape.frozen:
            self.requires_grad_(False)
            for part in (self.blocks[shape.frozen :], self.last_norm, self.head):
                part.requires_grad_(True)

    def lower(self, images: Tensor) -> Tensor:
        """Return the tokens after the frozen layers: (clips, frames, tokens, width)."""
        tokens = self.patches(images.flatten(0, 1)).flatten(2).mT.to(self.positions.dtype)
        if self.class_token is not None:
            tokens = torch.cat([self.class_token.expand(len(tokens), 1, -1), tokens], 1)
        tokens = self.first_norm(tokens + self.positions).unflatten(0, images.shape[:2])
        return self._run_blocks(tokens, slice(self.frozen))

    def upper(self, tokens: Tensor) -> Tensor:
        """Run the layers that are trained, on the output of `lower`."""
        return self._run_blocks(tokens, slice(self.frozen, None))

    def pool(self, tokens: Tensor) -> Tensor:
        if self.class_token is not None:
            return self.head(self.last_norm(tokens[:, :, 0]))
        return self.head(self.last_norm(tokens).flatten(0, 1)).unflatten(0, tokens.shape[:2])

    def attention(self, images: Tensor) -> Tensor:
        """Return the attention of the last layer's class token, or of SigLIP's pooling query."""
        if isinstance(self.head, _AttentionPool):
            tokens = self.last_norm(self.upper(self.lower(images))).flatten(0, 1)
            weights = self.head.attend(tokens)[1]
        else:
            last_inputs = []
            last = self.blocks[-1]
            with last.register_forward_pre_hook(lambda _, inputs: last_inputs.append(inputs[0])):
                self.upper(self.lower(images))
            assert isinstance(last, FrameBlock | InterFrameBlock)
            weights = last.self_propagation.first_token_weights(last_inputs[0].flatten(0, 1))
        return weights.reshape(*images.shape[:2], self.grid, self.grid)

    def _run_blocks(self, tokens: Tensor, which: slice) -> Tensor:
        for block in list(self.blocks)[which]:
            tokens = block(tokens)
        return tokens


class _AttentionPool(nn.Module):
    """SigLIP's pooling: one learned query attends to the patches."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.query = nn.Parameter(0.02 * torch.randn(1, 1, layer.width))
        self.attention = nn.MultiheadAttention(layer.width, layer.heads, batch_first=True)
        self.feed_forward = feed_forward(layer)

    def attend(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return self.attention(self.query.expand(len(tokens), -1, -1), tokens, tokens)

    def forward(self, tokens: Tensor) -> Tensor:
        pooled = self.attend(tokens)[0][:, 0]
        return pooled + self.feed_forward(pooled)
