"""Questions to a language model about images that it has seen, and their loss in training."""

import copy
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from veilcam.data import MOST_PEOPLE, Exchange, recognised
from veilcam.tasks.describe._backbone import Backbone

_CHOICES = {"anomaly": ("No", "Yes"), "count": tuple(map(str, range(MOST_PEOPLE + 1)))}
_UNSCORED = -100


class GeneratedAnswer(NamedTuple):
    text: str
    probability: float | None = None  # of an anomaly


def answer_loss(
    backbone: Backbone, tokens: Tensor, size: int, exchanges: Sequence[Exchange]
) -> Tensor:
    """Cross-entropy of one answer for each row of `tokens`, summed over the answer's tokens."""
    texts, targets = [], []
    for exchange in exchanges:
        prompt = backbone.prompt(exchange.question, tokens.shape[1], size)
        wording = exchange.answer.capitalize() if exchange.kind in _CHOICES else exchange.answer
        reply = prompt.new_tensor(backbone.reply(wording))
        texts.append(torch.cat([prompt, reply[:-1]]))
        targets.append(functional.pad(reply, (len(prompt) - 1, 0), value=_UNSCORED))
    # Attention is causal, so padding on the right needs no mask.
    text = pad_sequence(texts, batch_first=True, padding_value=backbone.stop_tokens[0])
    target = pad_sequence(targets, batch_first=True, padding_value=_UNSCORED).to(tokens.device)
    scored = target != _UNSCORED
    states = backbone.run_language_model(text, tokens).last_hidden_state[scored]
    logits = backbone.model.lm_head(states).float()
    return functional.cross_entropy(logits, target[scored], reduction="sum") / len(text)


@torch.no_grad()
def answer(
    backbone: Backbone, tokens: Tensor, size: int, questions: Sequence[str], max_tokens: int
) -> list[list[GeneratedAnswer]]:
    """For each question, an answer about each row.

    `tokens` is (rows, views, frames, levels, tokens, width). A row's views vote on every word.
    """
    views, frames = tokens.shape[1:3]
    prompts = [backbone.prompt(question, frames, size).tolist() for question in questions]
    # The images come first, so the model reads them once for all the questions.
    shared = _common_length([prompt[:-1] for prompt in prompts])
    prefix = torch.tensor(prompts[0][:shared]).expand(len(tokens) * views, -1)
    cache = backbone.run_language_model(prefix, tokens.flatten(0, 1)).cache
    answers = []
    for question, prompt in zip(questions, prompts, strict=True):
        turn = _Turn(backbone, copy.deepcopy(cache), len(tokens), views)
        kind, rest = recognised(question)[0], prompt[shared:]
        answers.append(
            turn.choose(rest, kind) if kind in _CHOICES else turn.decode(rest, max_tokens)
        )
    return answers


class _Turn(NamedTuple):
    """Answers one question, from the key-value cache of the images before it."""

    backbone: Backbone
    cache: Any
    rows: int
    views: int

    def choose(self, prompt: list[int], kind: str) -> list[GeneratedAnswer]:
        """Compare the allowed answers at the first token in which they differ."""
        replies = [self.backbone.reply(choice) for choice in _CHOICES[kind]]
        shared = _common_length(replies)
        state = self._last_state(
            torch.tensor([*prompt, *replies[0][:shared]]).expand(self.rows, -1)
        )
        words = self.backbone.model.lm_head.weight[[reply[shared] for reply in replies]]
        probabilities = self._mean_over_views(state.float() @ words.float().T)
        if kind == "anomaly":
            return [
                GeneratedAnswer("yes" if yes > 0.5 else "no", yes)
                for yes in probabilities[:, 1].tolist()
            ]
        # The median has the least absolute error.
        return [
            GeneratedAnswer(str(count)) for count in (probabilities.cumsum(1) < 0.5).sum(1).tolist()
        ]

    def decode(self, prompt: list[int], max_tokens: int) -> list[GeneratedAnswer]:
        """Greedy decoding."""
        stops = self.backbone.stop_tokens
        text = torch.tensor(prompt).expand(self.rows, -1)
        generated: list[Tensor] = []
        ended = torch.zeros(self.rows, dtype=torch.bool)
        while len(generated) < max_tokens and not ended.all():
            logits = self.backbone.model.lm_head(self._last_state(text)).float()
            word = self._mean_over_views(logits).argmax(1).cpu().masked_fill(ended, stops[0])
            ended |= torch.isin(word, torch.tensor(stops))
            generated.append(word)
            text = word[:, None]
        tokenizer = self.backbone.processor.tokenizer
        texts = tokenizer.batch_decode(torch.stack(generated, 1), skip_special_tokens=True)
        return [GeneratedAnswer(" ".join(text.split())) for text in texts]

    def _last_state(self, text: Tensor) -> Tensor:
        output = self.backbone.run_language_model(
            text.repeat_interleave(self.views, 0), cache=self.cache
        )
        return output.last_hidden_state[:, -1]

    def _mean_over_views(self, logits: Tensor) -> Tensor:
        return logits.softmax(1).unflatten(0, (self.rows, self.views)).mean(1)


def _common_length(sequences: Sequence[Sequence[int]]) -> int:
    """Return the number of tokens with which all `sequences` begin alike."""
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
