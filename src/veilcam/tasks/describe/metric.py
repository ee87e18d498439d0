"""The accuracy of the answers to the first kind of question that the data answers."""

from veilcam.tasks import ACCURACY

ANSWER_ACCURACY = ACCURACY.model_copy(
    update={
        "name": "{question} accuracy",
        "baseline": "always giving the commonest answer",
        "control": "six numbers",
        "control_title": "Six summary numbers",
        "control_text": "A classifier is given only six summary numbers of the sensor's first "
        "frame. If it does well, brightness or contrast gives the answer away.",
        "control_fault": "gives the answer away",
        "giveaway": "Six summary numbers give the answer away with {optic}: they alone get "
        "{utility.static_control:.0%} right (guessing: {utility.baseline:.0%}). Light or framing "
        "differs between answers, so the model's accuracy may not hold elsewhere.",
        "outcome": "{utility.value:.0%} of held-out {question} questions get the right answer",
    }
)
