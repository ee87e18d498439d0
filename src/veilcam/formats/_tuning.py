"""What one run of `tune` found and changed. It holds no frame, path or name of the user's."""

from typing import Literal

from pydantic import BaseModel


class TuningFigures(BaseModel):
    """One event, with one network and one threshold."""

    threshold: float
    caught: int  # how many of the labelled events
    false_alarms: int  # in the footage
    held_out_errors: int | None = None  # misses and false alarms that new weights did not learn
    marked: int  # of the alarms that were marked as false, those it may still raise
    # In the rendered episodes; None if no change was worth checking.
    reference_caught: int | None = None
    reference_false_alarms: int | None = None  # likewise


class TunedEvent(BaseModel):
    events: int  # how many are labelled in the footage
    reference_events: int = 0  # rendered episodes that hold it
    before: TuningFigures
    after: TuningFigures


class Tuning(BaseModel):
    changed: Literal["nothing", "thresholds", "weights"]  # with the weights, thresholds may too
    hours: float  # of footage
    events: dict[str, TunedEvent]  # by event
    notes: list[str]  # why more was not changed
