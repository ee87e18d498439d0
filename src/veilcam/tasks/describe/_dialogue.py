"""Questions to a language model about pictures that it has seen, and their loss in training."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from veilcam.data import MOST_PEOPLE, Exchange, recognised
from veilcam.tasks.describe._backbone import Backbone

_CHOICES = {"anomaly": ("No", "Yes"), "count": tuple(map(str, range(MOST_PEOPLE + 1)))}
_UNSCORED = -100


class Said(NamedTuple):
    text: str
    probability: float | None = None  # of an anomaly


def answer_loss(
    backbone: Backbone, tokens: Tensor, size: int, exchanges: Sequence[Exchange]
) -> Tensor:
    """Cross-entropy of one answer for each row of `tokens`, summed over the answer's tokens."""
    texts, targets = [], []
    for one in exchanges:
        prompt = backbone.prompt(one.question, tokens.shape[1], size)
        spoken = one.answer.capitalize() if one.kind in _CHOICES else one.answer
        reply = prompt.new_tensor(backbone.reply(spoken))
        texts.append(torch.cat([prompt, reply[:-1]]))
        targets.append(functional.pad(reply, (len(prompt) - 1, 0), value=_UNSCORED))
    # Attention is causal, so padding on the right needs no mask.
    text = pad_sequence(texts, batch_first=True, padding_value=backbone.stop_tokens[0])
    target = pad_sequence(targets, batch_first=True, padding_value=_UNSCORED).to(tokens.device)
    states = backbone.read(text, tokens).last_hidden_state[target != _UNSCORED]
    logits = backbone.model.lm_head(states).float()
    return functional.cross_entropy(logits, target[target != _UNSCORED], reduction="sum") / len(
        text
    )


@torch.no_grad()
def answer(
    backbone: Backbone, tokens: Tensor, size: int, questions: Sequence[str], most_tokens: int
) -> list[list[Said]]:
    """For each question, an answer about each row.

    `tokens` is (rows, views, frames, levels, tokens, width). A row's views vote on every word.
    """
    views, frames = tokens.shape[1:3]
    prompts = [backbone.prompt(question, frames, size).tolist() for question in questions]
    # The pictures come first, so the model reads them once for all the questions.
    shared = min(_common_length(prompts), min(map(len, prompts)) - 1)
    opening = torch.tensor(prompts[0][:shared]).expand(len(tokens) * views, -1)
    cache = backbone.read(opening, tokens.flatten(0, 1)).cache
    answers = []
    for question, prompt in zip(questions, prompts, strict=True):
        turn = _Turn(backbone, copy.deepcopy(cache), len(tokens), views)
        kind, rest = recognised(question)[0], prompt[shared:]
        answers.append(turn.choose(rest, kind) if kind in _CHOICES else turn.say(rest, most_tokens))
    return answers


class _Turn(NamedTuple):
    backbone: Backbone
    cache: Any
    rows: int
    views: int

    def choose(self, prompt: list[int], kind: str) -> list[Said]:
        """Weigh every allowed answer at the token where they part."""
        replies = [self.backbone.reply(choice) for choice in _CHOICES[kind]]
        fork = _common_length(replies)
        state = self._state(torch.tensor([*prompt, *replies[0][:fork]]).expand(self.rows, -1))
        words = self.backbone.model.lm_head.weight[[reply[fork] for reply in replies]]
        shares = self._voted(state.float() @ words.float().T)
        if kind == "anomaly":
            return [Said("yes" if share > 0.5 else "no", share) for share in shares[:, 1].tolist()]
        # The median has the least absolute error.
        return [Said(str(count)) for count in (shares.cumsum(1) < 0.5).sum(1).tolist()]

    def say(self, prompt: list[int], most_tokens: int) -> list[Said]:
        """Greedy decoding."""
        stops = self.backbone.stop_tokens
        text = torch.tensor(prompt).expand(self.rows, -1)
        said: list[Tensor] = []
        ended = torch.zeros(self.rows, dtype=torch.bool)
        while len(said) < most_tokens and not ended.all():
            logits = self.backbone.model.lm_head(self._state(text)).float()
            word = self._voted(logits).argmax(1).cpu().masked_fill(ended, stops[0])
            ended |= torch.isin(word, torch.tensor(stops))
            said.append(word)
            text = word[:, None]
        tokenizer = self.backbone.processor.tokenizer
        texts = tokenizer.batch_decode(torch.stack(said, 1), skip_special_tokens=True)
        return [Said(" ".join(text.split())) for text in texts]

    def _state(self, text: Tensor) -> Tensor:
        read = self.backbone.read(text.repeat_interleave(self.views, 0), cache=self.cache)
        return read.last_hidden_state[:, -1]

    def _voted(self, logits: Tensor) -> Tensor:
        return logits.softmax(1).unflatten(0, (self.rows, self.views)).mean(1)


def _common_length(sequences: Sequence[Sequence[int]]) -> int:
    places = enumerate(zip(*sequences, strict=False))
    return next((place for place, one in places if len(set(one)) > 1), min(map(len, sequences)))
