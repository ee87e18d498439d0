"""A dry run's plan in the terminal."""

from collections.abc import Iterator

from veilcam.formats import LeakageReach, StudyPlan, rough_duration, rough_size
from veilcam.report._wording import PRELIMINARY, percent
from veilcam.report.terminal._printer import Printer, table


def print_plan(plan: StudyPlan) -> None:
    """Print the jobs, the split, the estimates, and what the data can show."""
    printer = Printer()
    printer.paragraph(
        f"Dry run of the {plan.task} task: {plan.rows:,} rows, {plan.people:,} people and "
        f"{plan.groups:,} groups. The input is in order. Nothing was trained or written."
    )
    if plan.preliminary:
        printer.paragraph(PRELIMINARY, style="bold yellow")
    _print_jobs(printer, plan)
    _print_split(printer, plan)
    _print_estimates(printer, plan)
    printer.heading("What this data can show")
    printer.lines(*_utility(plan))
    for target in plan.targets:
        printer.lines(" ".join(_target(target, plan.releases)))
    printer.lines(*_linkability(plan), *_not_measured(plan))
    for doubt in plan.image_doubts if plan.targets else ():
        printer.lines(f"No surface of images can be `within-limit`. {doubt}")


def _print_jobs(printer: Printer, plan: StudyPlan) -> None:
    done = sum(job.done for job in plan.jobs)
    printer.heading(f"Jobs: {len(plan.jobs)}, of which {done} are already done")
    rows = (
        (job.optic, job.title, "done" if job.done else rough_duration(max(1, job.seconds)))
        for job in plan.jobs
    )
    printer.print(table(("optic", "job", "time"), rows, no_wrap=["time"], right=["time"]))
    printer.lines("")


def _print_split(printer: Printer, plan: StudyPlan) -> None:
    printer.heading("Split")
    if split := plan.split:
        printer.lines(f"Folds for the model: {split.protocol}.")
        printer.lines(
            *(
                f"  Fold {number} trains on {fold.training_rows:,} rows of {fold.training_units:,} "
                f"{split.unit}, and tests on {fold.test_rows:,} rows of {fold.test_units:,}."
                for number, fold in enumerate(split.folds, 1)
            )
        )
    printer.lines(*(f"Attacks on {_name(target)}: {target.protocol}." for target in plan.targets))
    printer.lines("")


def _print_estimates(printer: Printer, plan: StudyPlan) -> None:
    processes = "one process" if plan.workers == 1 else f"{plan.workers} workers"
    memory = f"Memory: about {rough_size(plan.memory)}, of {rough_size(plan.free_memory)} free."
    if plan.memory > plan.free_memory:
        memory += " That may not fit." + " Use fewer --workers." * (plan.workers > 1)
    if plan.gpu_memory:
        memory += f" On the GPU, about {rough_size(plan.gpu_memory)} for each process."
    printer.heading("Estimates")
    printer.paragraph(
        f"Time: about {rough_duration(plan.seconds)}, with {processes} on the "
        f"{'CPU' if plan.device == 'cpu' else 'GPU'}.",
        memory,
        *(
            f"Disk for {use.purpose}: about {rough_size(use.needed)}, of {rough_size(use.free)} "
            f"free in {use.folder}." + " That disk is too small." * (not use.fits)
            for use in plan.disk
        ),
        *(f"Not estimated: {sentence}" for sentence in plan.not_estimated),
    )


def _name(target: LeakageReach) -> str:
    return "identity" if target.name == "subject" else target.name


def _utility(plan: StudyPlan) -> Iterator[str]:
    if reach := plan.utility:
        number = reach.goal.metric.number
        wanted = f"the {number(reach.goal.threshold)} asked for"
        if reach.can_be_shown:
            outcome = f"So {wanted} can be shown."
        else:
            needed = reach.units_needed
            fix = f"That takes about {needed:,} {reach.unit}." if needed else "Ask for less."
            aim = f"reach {wanted}"
            if reach.baseline >= reach.goal.threshold:
                aim = f"beat the {number(reach.baseline)} of {reach.goal.metric.baseline}"
                fix = fix if needed else "Add rows of the rarer labels."
            outcome = f"So no optic can be shown to {aim}. {fix}"
        yield (
            f"Utility: with {reach.units:,} {reach.unit} tested, the lower end of the 95% interval "
            f"is at most {number(reach.best_lower_end)}, even if every answer is right. {outcome}"
        )
    elif plan.split:
        tested = sum(fold.test_units for fold in plan.split.folds)
        yield (
            f"Utility: its interval will count {tested:,} {plan.split.unit}. Its width depends on "
            "how much their errors differ, which only the study can tell."
        )


def _guessing(reach: LeakageReach) -> str:
    figures = (
        f"An attacker who only guesses gets about {percent(reach.baseline)}, with an interval up "
        f"to {percent(reach.guessing_upper_end)}; the limit is {percent(reach.limit)}."
    )
    if reach.doubts:
        return f"{figures} It cannot be `within-limit`. {' '.join(reach.doubts)}"
    fix = ""
    if reach.people_needed:
        fix = f" An even chance takes about {reach.people_needed:,} such people."
    elif reach.units_needed:
        fix = f" An even chance takes about {reach.units_needed:,} {reach.unit}."
    times = round(10 * reach.pass_rate)
    if not times:
        return f"{figures} So expect no `within-limit`, even where nothing leaks.{fix}"
    often = "nearly always" if times == 10 else f"about {times} times in 10"
    return f"{figures} So where nothing leaks, the verdict is `within-limit` {often}.{fix}"


def _target(target: LeakageReach, wanted: int) -> Iterator[str]:
    classes = "people" if target.name == "subject" else "classes"
    title = "Identity" if target.name == "subject" else target.name
    yield f"{title}: {target.classes:,} {classes}, tested on {target.units:,} {target.unit}."
    yield _guessing(target)
    if not target.can_show_leak:
        yield "Even an attacker who is always right would not get the verdict `leaks`."
    if wanted > 1 and target.releases == 1:
        yield "Repeated release cannot be tested."
    elif wanted > 1:
        yield f"Up to {target.releases} releases can be tested together, of the {wanted} asked for."


def _linkability(plan: StudyPlan) -> Iterator[str]:
    if reach := plan.linkability:
        yield f"Linkability: pairs of rows of {reach.classes:,} people. {_guessing(reach)}"


def _not_measured(plan: StudyPlan) -> Iterator[str]:
    if not any(target.name == "subject" for target in plan.targets):
        yield (
            "Identity and linkability cannot be measured. That takes a `subject` column, with at "
            "least two people who each appear in two groups."
        )
    if attributes := [name for name in plan.not_measured if name != "subject"]:
        yield (
            f"These attributes cannot be measured: {', '.join(attributes)}. Each needs two or more "
            "values that each belong to at least two people."
        )
