"""What a describe model will be, worked out and checked before any long work."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from veilcam.core.errors import InputError, warn
from veilcam.data import QUESTIONS, Dataset, Exchange
from veilcam.formats import Describing
from veilcam.media import MediaInfo
from veilcam.nn import locate_weights
from veilcam.optics import Optic
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.describe._backbone import SIZE_STEP, load_backbone
from veilcam.tasks.describe._restorer import restores
from veilcam.tasks.describe.model import CLIP_FRAMES
from veilcam.tasks.describe.options import DescribeOptions

_AUDITED_FREE_QUESTIONS = 4  # the commonest; each is put to every row
_SPARE_TOKENS = 8


def plan_describing(
    dataset: Dataset,
    exchanges: Sequence[Sequence[Exchange]],
    optic: Optic,
    shape: Architecture,
    options: DescribeOptions,
) -> Describing:
    size = options.size if "size" in options.model_fields_set else shape.input_size[0]
    if size % SIZE_STEP:
        raise InputError(f"size is {size}. For describe, give a multiple of {SIZE_STEP}.")
    name, revision = locate_weights(options.backbone or shape.backbone or "", options.pretrained)
    backbone = load_backbone(name, revision)
    every = [pair for row in exchanges for pair in row]
    for text in dict.fromkeys(text for pair in every for text in (pair.question, pair.answer)):
        backbone.refuse_special_tokens(text)
    sides = zip(dataset.rows, exchanges, strict=True)
    trained = [pair for row, pairs in sides if row.split != "test" for pair in pairs] or every
    longest = max(len(backbone.reply(answer)) for answer in {pair.answer for pair in trained})
    frames = 1 if all(file.still for file in dataset.files) else CLIP_FRAMES
    # A clip of one frame is only repeated, so a prior in time could do nothing but overfit.
    has_motion = frames > 1 and any(file.frames != 1 for file in dataset.files)
    return Describing(
        backbone=name,
        revision=revision,
        size=size,
        picture_size=_picture_size(dataset.files, optic, size),
        frames=frames,
        restores=restores(optic),
        spatiotemporal=has_motion and optic.simulated,
        questions=_audited_questions(trained),
        answer_tokens=longest + _SPARE_TOKENS,
    )


def _picture_size(files: Sequence[MediaInfo], optic: Optic, size: int) -> tuple[int, int]:
    """The footage's usual shape, where that matters. A bare single pixel stretches it anyway."""
    if not optic.simulated or (not optic.imaging and len(optic.elements) == 1):
        return size, size
    aspect = median_low(file.width / file.height for file in files)
    height, width = (max(1, round(size * min(1, ratio))) for ratio in (1 / aspect, aspect))
    return height, width


def _audited_questions(exchanges: Sequence[Exchange]) -> list[str]:
    asked = Counter(pair.question for pair in exchanges)
    own = [text for text, _ in asked.most_common() if text not in QUESTIONS.values()]
    if len(own) > _AUDITED_FREE_QUESTIONS:
        warn(
            f"The `text` surface holds the answers to your {_AUDITED_FREE_QUESTIONS} commonest "
            f"questions of {len(own)}. The other answers are not audited."
        )
    return [text for text in QUESTIONS.values() if text in asked] + own[:_AUDITED_FREE_QUESTIONS]
