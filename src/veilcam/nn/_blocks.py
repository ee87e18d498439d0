"""Building blocks: a convolution, and MSPNet's transformers (section IV-E) at any width."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class _QuickGelu(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values * torch.sigmoid(1.702 * values)


# By the names in transformers' configurations.
ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "gelu": nn.GELU,
    "gelu_pytorch_tanh": partial(nn.GELU, "tanh"),
    "quick_gelu": _QuickGelu,
}


class Layer(NamedTuple):
    """The shape of a transformer layer."""

    width: int
    heads: int
    hidden: int
    activation: str = "gelu"
    eps: float = 1e-5


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    """Return a padded convolution, batch normalisation and ReLU, for a `Sequential`."""
    return [
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


def feed_forward(layer: Layer) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(layer.width, layer.eps),
        nn.Linear(layer.width, layer.hidden),
        ACTIVATIONS[layer.activation](),
        nn.Linear(layer.hidden, layer.width),
    )


class _Attention(nn.Module):
    """Multi-head attention of normalised queries, on themselves unless given a context."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(layer.width, layer.eps)
        self.attention = nn.MultiheadAttention(layer.width, layer.heads, batch_first=True)

    def forward(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        queries = self.norm(tokens)
        keys = queries if context is None else context
        return self.attention(queries, keys, keys, need_weights=False)[0]

    def gate_last_token(self, tokens: Tensor, gate: Tensor) -> Tensor:
        """Attend from all tokens but the last, which they ignore at `gate` 0 and see at 1."""
        layer = self.attention
        projected = functional.linear(self.norm(tokens), layer.in_proj_weight, layer.in_proj_bias)
        queries, keys, values = projected.unflatten(2, (3, layer.num_heads, -1)).permute(
            2, 0, 3, 1, 4
        )
        absent, present = (
            functional.scaled_dot_product_attention(
                queries[:, :, :-1], keys[:, :, :stop], values[:, :, :stop]
            )
            for stop in (-1, None)
        )
        return layer.out_proj((absent + gate * (present - absent)).transpose(1, 2).flatten(2))

    def first_token_output(self, tokens: Tensor) -> Tensor:
        """Return `forward(tokens)[:, 0]` cheaply, by projecting one query and not all the keys."""
        layer, tokens = self.attention, self.norm(tokens)
        to_query, to_key, to_value = layer.in_proj_weight.view(
            3, layer.num_heads, layer.head_dim, -1
        )
        query_bias, _, value_bias = layer.in_proj_bias.chunk(3)  # softmax cancels the keys' bias
        queries = functional.linear(tokens[:, 0], to_query.flatten(0, 1), query_bias)
        projected = queries.unflatten(1, (layer.num_heads, -1)).transpose(0, 1) @ to_key
        weights = (projected.transpose(0, 1) @ tokens.mT * layer.head_dim**-0.5).softmax(2)
        values = (weights @ tokens).transpose(0, 1) @ to_value.mT
        return layer.out_proj(values.transpose(0, 1).flatten(1) + value_bias)

    def first_token_weights(self, tokens: Tensor) -> Tensor:
        """Return the first token's attention to each of the others, as a mean over the heads."""
        tokens = self.norm(tokens)
        return self.attention(tokens[:, :1], tokens, tokens)[1][:, 0, 1:]


class FrameBlock(nn.Module):
    """An image transformer's own layer, on (clips, frames, tokens, width)."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        self.self_propagation = _Attention(layer)
        self.feed_forward = feed_forward(layer)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.self_propagation(tokens.flatten(0, 1)).reshape(tokens.shape)
        return tokens + self.feed_forward(tokens)


class InterFrameBlock(nn.Module):
    """One layer of the Inter-frame Interaction Transformer, on (clips, frames, tokens, width).

    Each frame's first token, or else its mean token, becomes a message. Messages attend to one
    another across frames (temporal fusion), then each joins its own frame's self-attention
    (self-propagation). A `gated` block starts by ignoring them, and so as a `FrameBlock`.
    """

    def __init__(self, layer: Layer, *, gated: bool = False, class_token: bool = True) -> None:
        super().__init__()
        self.class_token = class_token
        self.message = nn.Linear(layer.width, layer.width)
        self.temporal_fusion = _Attention(layer)
        self.self_propagation = _Attention(layer)
        self.feed_forward = feed_forward(layer)
        self.gate = nn.Parameter(torch.zeros(layer.heads, 1, 1)) if gated else None

    def forward(self, tokens: Tensor) -> Tensor:
        joined = self._with_messages(tokens)
        if self.gate is None:
            attended = self.self_propagation(joined)[:, :-1]
        else:
            attended = self.self_propagation.gate_last_token(joined, self.gate)
        tokens = tokens + attended.reshape(tokens.shape)
        return tokens + self.feed_forward(tokens)

    def first_tokens(self, tokens: Tensor) -> Tensor:
        """`forward(tokens)[:, :, 0]` of an ungated block, without the work on the other tokens."""
        joined = self._with_messages(tokens)
        first = tokens[:, :, 0]
        first = first + self.self_propagation.first_token_output(joined).view_as(first)
        return first + self.feed_forward(first)

    def _with_messages(self, tokens: Tensor) -> Tensor:
        messages = self.message(tokens[:, :, 0] if self.class_token else tokens.mean(2))
        messages = messages + self.temporal_fusion(messages)
        return torch.cat([tokens, messages[:, :, None]], 2).flatten(0, 1)


class FusionTransformer(nn.Module):
    """Equation 5: v = Pooling(Transformer(H + P)), from (clips, frames, width)."""

    def __init__(self, frames: int, layer: Layer) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.1 * torch.randn(frames, layer.width))
        self.attention = _Attention(layer)
        self.feed_forward = feed_forward(layer)

    def forward(self, frames: Tensor) -> Tensor:
        tokens = frames + self.positions
        tokens = tokens + self.attention(tokens)
        return (tokens + self.feed_forward(tokens)).mean(1)


class VideoPrompts(nn.Module):
    """Equation 6: t_v = t + alpha FFN(MHSA(t, mean_i h_i)), giving (clips, classes, width)."""

    def __init__(self, layer: Layer, layers: int = 2) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(layer.width, layer.eps)
        self.attentions = nn.ModuleList(_Attention(layer) for _ in range(layers))
        self.feed_forwards = nn.ModuleList(feed_forward(layer) for _ in range(layers))
        self.alpha = nn.Parameter(torch.full((layer.width,), 0.1))

    def forward(self, classes: Tensor, context: Tensor) -> Tensor:
        """`classes` is (classes, width); `context` is the mean frame, (clips, tokens, width)."""
        context = self.norm(context)
        prompts = classes.expand(len(context), -1, -1)
        for attention, forward in zip(self.attentions, self.feed_forwards, strict=True):
            prompts = prompts + attention(prompts, context)
            prompts = prompts + forward(prompts)
        return classes + self.alpha * prompts
