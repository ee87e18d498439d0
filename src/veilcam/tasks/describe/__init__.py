"""Answer questions about a scene with a vision-language model, as SP-VLM does."""

from veilcam.tasks import Task
from veilcam.tasks.describe.metric import ANSWER_ACCURACY
from veilcam.tasks.describe.options import DescribeOptions

TASK = Task(
    options=DescribeOptions,
    experiment=f"{__name__}.experiment:DescribeExperiment",
    model=f"{__name__}.model:DescribeModel",
    metric=ANSWER_ACCURACY,
    surfaces={
        "reconstruction": "the picture that the model sees",
        "scores": "how likely something is amiss",
        "text": "the answers, word by word",
    },
)
