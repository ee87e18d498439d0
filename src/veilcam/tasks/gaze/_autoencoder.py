"""A masked autoencoder: a transformer encoder with a class token, and a decoder to train it by."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_MASK_RATIO = 0.75


def _transformer(width: int, heads: int, depth: int, expansion: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            nn.TransformerEncoderLayer(
                width, heads, expansion * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(depth)
        ),
        nn.LayerNorm(width),
    )


class Encoder(nn.Module):
    """`stem` turns each `patch` x `patch` pixels of a square image into a token."""

    def __init__(
        self,
        stem: nn.Module,
        size: int,
        patch: int,
        width: int,
        heads: int,
        depth: int,
        expansion: int,
    ) -> None:
        super().__init__()
        self.patch, self.width = patch, width
        self.stem = stem
        self.positions = nn.Parameter(0.2 * torch.randn((size // patch) ** 2, width))
        self.class_token = nn.Linear(width, width)
        self.blocks = _transformer(width, heads, depth, expansion)

    def forward(self, images: Tensor, visible: Tensor | None = None) -> Tensor:
        """Return (images, 1 + patches, width), the class token first. `visible` picks patches."""
        tokens = self.stem(images.contiguous(memory_format=torch.channels_last)).flatten(2).mT
        positions = self.positions.expand_as(tokens)
        if visible is not None:
            tokens, positions = _pick(tokens, visible), _pick(positions, visible)
        # Starting from the patches' mean, not a constant, spares a short training a slow start.
        summary = self.class_token(tokens.mean(1, keepdim=True))
        return self.blocks(torch.cat([summary, tokens + positions], 1))


class MaskedAutoencoder(nn.Module):
    """Hides most patches from `encoder`; returns the error in predicting their pixels."""

    def __init__(self, encoder: Encoder, channels: int) -> None:
        super().__init__()
        width = encoder.width // 2
        self.encoder = encoder
        self.narrow = nn.Linear(encoder.width, width)
        self.positions = nn.Parameter(0.2 * torch.randn(len(encoder.positions), width))
        self.decoder = nn.Sequential(
            _transformer(width, 2, depth=2, expansion=2),
            nn.Linear(width, channels * encoder.patch**2),
        )

    def forward(self, images: Tensor, part: slice = slice(None)) -> Tensor:
        """Return the error on `part` of the images, whose masks do not depend on that part."""
        order = torch.rand(len(images), len(self.positions), device=images.device).argsort(1)
        images, order, side = images[part], order[part], self.encoder.patch
        patches = functional.unfold(images, side, stride=side).mT
        shown = round((1 - _MASK_RATIO) * order.shape[1])
        visible, hidden = order[:, :shown], order[:, shown:]
        # A convolutional stem looks beyond its own patch, so hidden pixels are blanked as well.
        kept = patches * (order.argsort(1) < shown)[..., None]
        blanked = functional.fold(kept.mT, images.shape[-2:], side, stride=side)

        encoded = self.narrow(self.encoder(blanked, visible))
        positions = self.positions.expand(len(images), -1, -1)
        tokens = [
            encoded[:, :1],
            encoded[:, 1:] + _pick(positions, visible),
            _pick(positions, hidden),
        ]
        predicted = self.decoder(torch.cat(tokens, 1))[:, 1 + shown :]
        return functional.mse_loss(predicted, _pick(patches, hidden))


def _pick(tokens: Tensor, indices: Tensor) -> Tensor:
    return tokens.take_along_dim(indices[..., None], 1)
