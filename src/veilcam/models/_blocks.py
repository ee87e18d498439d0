"""Building blocks: a convolution, and MSPNet's transformers (section IV-E) at any width."""

import torch
from torch import Tensor, nn


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


def _feed_forward(width: int, expansion: int) -> nn.Sequential:
    hidden = expansion * width
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
    )


class _Attention(nn.Module):
    """Multi-head attention of normalised queries, on themselves unless given a context."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)

    def forward(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        queries = self.norm(tokens)
        keys = queries if context is None else context
        return self.attention(queries, keys, keys, need_weights=False)[0]


class InterFrameBlock(nn.Module):
    """One layer of the Inter-frame Interaction Transformer, on (clips, frames, tokens, width).

    Each frame's first token becomes a message. Messages attend to one another across frames
    (temporal fusion), then each joins its own frame's self-attention (self-propagation).
    """

    def __init__(self, width: int, heads: int, expansion: int) -> None:
        super().__init__()
        self.message = nn.Linear(width, width)
        self.temporal_fusion = _Attention(width, heads)
        self.self_propagation = _Attention(width, heads)
        self.feed_forward = _feed_forward(width, expansion)

    def forward(self, tokens: Tensor) -> Tensor:
        messages = self.message(tokens[:, :, 0])
        messages = messages + self.temporal_fusion(messages)
        joined = torch.cat([tokens, messages[:, :, None]], 2).flatten(0, 1)
        tokens = tokens + self.self_propagation(joined)[:, :-1].reshape(tokens.shape)
        return tokens + self.feed_forward(tokens)


class FusionTransformer(nn.Module):
    """Equation 5: v = Pooling(Transformer(H + P)), from (clips, frames, width)."""

    def __init__(self, frames: int, width: int, heads: int, expansion: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.1 * torch.randn(frames, width))
        self.attention = _Attention(width, heads)
        self.feed_forward = _feed_forward(width, expansion)

    def forward(self, frames: Tensor) -> Tensor:
        tokens = frames + self.positions
        tokens = tokens + self.attention(tokens)
        return (tokens + self.feed_forward(tokens)).mean(1)


class VideoPrompts(nn.Module):
    """Equation 6: t_v = t + alpha FFN(MHSA(t, mean_i h_i)), giving (clips, classes, width)."""

    def __init__(self, width: int, heads: int, expansion: int, layers: int = 2) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attentions = nn.ModuleList(_Attention(width, heads) for _ in range(layers))
        self.feed_forwards = nn.ModuleList(_feed_forward(width, expansion) for _ in range(layers))
        self.alpha = nn.Parameter(torch.full((width,), 0.1))

    def forward(self, classes: Tensor, context: Tensor) -> Tensor:
        """`classes` is (classes, width); `context` is the mean frame, (clips, tokens, width)."""
        context = self.norm(context)
        prompts = classes.expand(len(context), -1, -1)
        for attention, feed_forward in zip(self.attentions, self.feed_forwards, strict=True):
            prompts = prompts + attention(prompts, context)
            prompts = prompts + feed_forward(prompts)
        return classes + self.alpha * prompts
