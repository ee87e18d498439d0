"""How a task measures its utility, and what a study asks of that measure."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Metric(BaseModel):
    """A measure of utility: its direction, its number format and its wording.

    It is plain data and is stored with the results, so that they can be read without the task.
    Only `key` and `name` are needed. The sentences from `giveaway` on are format strings, which may
    use `optic`, `name`, `value`, `baseline`, `control` and `threshold` as text, and the objects
    `utility` and `goal`.

    >>> metric = Metric(key="rmse", name="depth error", less_is_better=True, unit=" m")
    >>> metric.number(0.5), metric.number(metric.worse_end((0.25, 0.75)))
    ('0.50 m', '0.75 m')
    """

    model_config = ConfigDict(frozen=True)

    key: str  # what the task's experiment gives as `Utility.metric`
    name: str  # "{question}" stands for the first of `Utility.questions`
    less_is_better: bool = False
    unit: str = ""  # follows each number; with "%", values are fractions of 1
    decimals: int = 2  # unless the unit is "%"
    threshold_name: str = "threshold"  # what the goal's threshold is called
    baseline: str = "always giving the same answer"  # what the baseline does, in words

    # What the control is called. It does the task from too little input to do it honestly.
    control: str = "control"
    control_title: str = "The task from too little"  # the control's heading in the report
    # What the control does, in words.
    control_text: str = "A simple model is given part of the input. It should not do well."
    control_fault: str = "gives the answer away"  # what is said of a control that does well
    # The warning for that case.
    giveaway: str = "With {optic}, the control alone gets {control} (baseline: {baseline})."

    # The answer's sentence on utility: the outcome, then the first ending that applies.
    outcome: str = "the {name} is {value} on held-out {utility.unit}"
    if_useful: str = " (baseline: {baseline})"  # the ending if the setting is useful
    # If it is not clearly better than the baseline.
    if_at_baseline: str = ", which is not clearly better than the baseline of {baseline}"
    if_short: str = ", short of the {threshold} asked for"  # if it falls short of the threshold
    # If the data is too small to show that it reaches the threshold.
    if_unproven: str = ", but {utility.units} {utility.unit} are too few to show {threshold}"

    def gain(self, value: float) -> float:
        """Return `value`, or a difference of values, signed so that more is better."""
        return -value if self.less_is_better else value

    def worse_end(self, interval: tuple[float, float]) -> float:
        return min(interval, key=self.gain)

    def number(self, value: float) -> str:
        """Return `value` with its unit.

        >>> metric = Metric(key="accuracy", name="accuracy", unit="%")
        >>> [metric.number(value) for value in (0.99, 0.997, 0.9997, 1, 0.0003)]
        ['99%', '99.7%', '99.97%', '100%', '0.03%']
        """
        if self.unit != "%":
            return f"{value:z.{self.decimals}f}{self.unit}"
        # "100%" and "0%" claim more than "almost", so those keep the decimals that show it.
        almost = 0 < value < 0.0051 or 0.9949 < value < 1
        enough = (places for places in range(1, 5) if almost and round(100 * value, places) % 100)
        return f"{value:z.{next(enough, 0)}%}"

    def span(self, interval: tuple[float, float]) -> str:
        low, high = map(self.number, interval)
        joint = " to " if interval[0] < 0 else "\N{EN DASH}"  # a dash would read as another minus
        return f"{low.removesuffix(self.unit)}{joint}{high}"

    def tick(self, value: float) -> str:
        """Return the label of a round value on an axis."""
        return f"{value:.0%}" if self.unit == "%" else f"{value:g}{self.unit}"

    def asking(self, question: str) -> Self:
        """Return the metric with `question` in place of "{question}"."""
        texts = {field: getattr(self, field) for field in ("name", "outcome")}
        return self.model_copy(
            update={field: text.replace("{question}", question) for field, text in texts.items()}
        )


class Goal(BaseModel):
    """A setting is useful if the worse end of its interval reaches `threshold` in `metric`."""

    metric: Metric
    threshold: float

    def reached_by(self, value: float) -> bool:
        return self.metric.gain(value) >= self.metric.gain(self.threshold)

    def met_by(self, value: float, baseline: float) -> bool:
        """Whether a figure of utility reaches the threshold and beats the baseline."""
        return self.reached_by(value) and self.metric.gain(value) > self.metric.gain(baseline)

    def shown_by(self, interval: tuple[float, float], baseline: float) -> bool:
        """Whether a setting with this interval of utility is useful."""
        return self.met_by(self.metric.worse_end(interval), baseline)

    @property
    def label(self) -> str:
        return f"{self.metric.threshold_name}, {self.metric.number(self.threshold)}"

    @property
    def rule(self) -> str:
        rule = "ends at {} or less" if self.metric.less_is_better else "starts at {} or more"
        return f"{self.metric.name} interval {rule.format(self.metric.number(self.threshold))}"
