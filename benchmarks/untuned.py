"""The published backbone at its own full size, on a describe model's reconstructions.

A study shows it the small pictures that the tuned model gets, which is several times quicker.

    python benchmarks/untuned.py MODEL DATA

It prints accuracy for anomalies, the mean absolute error for counts, and ROUGE-L for other answers,
on the rows of DATA that are marked `test`.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from veilcam.core.progress import track
from veilcam.data import load_dataset, read_exchanges
from veilcam.tasks.describe._answer_scores import rouge_l
from veilcam.tasks.describe._dialogue import answer
from veilcam.tasks.describe._restorer import squared
from veilcam.tasks.describe.model import DescribeModel

SCORES = {
    "anomaly": lambda truth, said: truth == said,
    "count": lambda truth, said: abs(int(truth) - int(said)),
}

model, dataset = DescribeModel.load(Path(sys.argv[1])), load_dataset(Path(sys.argv[2]), require=())
backbone, wanted = model.network.backbone, model.describing
pairs = zip(dataset.rows, read_exchanges(dataset), strict=True)
rows, exchanges = zip(*(pair for pair in pairs if pair[0].split == "test"), strict=True)
truth = iter(exchanges)
found = {}
for batch in model.batches(
    track(model.tap("reconstruction", rows, model.optic), "Asking", len(rows))
):
    clips = (squared(torch.from_numpy(one).movedim(-1, 1), backbone.native_size) for one in batch)
    tokens = torch.stack([backbone.see(clip.clamp(0, 1)).tokens[None] for clip in clips])
    said = answer(backbone, tokens, backbone.native_size, wanted.questions, wanted.answer_tokens)
    for answers in zip(*said, strict=True):
        for one in next(truth):
            text = answers[wanted.questions.index(one.question)].text
            found.setdefault(one.kind, []).append(SCORES.get(one.kind, rouge_l)(one.answer, text))
for kind, scores in found.items():
    print(f"{kind}\t{np.mean(scores):.3f}")
