"""Which release encoder to use, and what to say of it and of the designed optics."""

from collections.abc import Sequence

import numpy as np

from veilcam.audit import IDENTITY
from veilcam.formats import Answer, Goal, Leak, Metric, Setting
from veilcam.report import percent
from veilcam.results import difference
from veilcam.study import CrossFit, Differences, answer, answer_about


def ranked(
    released: Sequence[Setting], plain: Setting, max_cost: float, metric: Metric
) -> list[Setting]:
    """Return the encoders within `max_cost` by least leakage, then the others by least cost."""

    def rank(setting: Setting) -> tuple[float, ...]:
        cost, leak = _cost(setting, plain, metric), _leak(setting, "released")
        # An encoder hides the people that it has learnt better than anyone else.
        worst = max(leak.value, (leak.unseen or leak).value, leak.baseline)
        return max(0, round(cost - max_cost, 9)), worst, cost

    return sorted(released, key=rank)


def hardened_answer(
    settings: Sequence[Setting],
    plain: Setting,
    max_cost: float,
    goal: Goal,
    people: np.ndarray | None = None,
) -> Answer:
    """Return the answer about the first of `settings`, set against the `plain` model.

    Given each row's person in `people`, the figures that it quotes are cross-fitted.
    """
    best, metric = settings[0], goal.metric
    cross_fit = CrossFit.of(
        [*(setting for setting in settings if setting.release), plain],
        lambda reduced: ranked(reduced[:-1], reduced[-1], max_cost, metric)[0],
        people,
    )
    found, leak = answer_about(best, Differences([best], goal), cross_fit), _leak(best, "released")
    released = cross_fit.figure(leak, lambda setting: _leak(setting, "released"))
    unseen = ""
    if leak.unseen:
        among = cross_fit.figure(leak.unseen, lambda setting: _leak(setting, "released").unseen)
        unseen = f", and {percent(among.value)} among people it never saw"
    assert best.utility and plain.utility
    change = difference(
        cross_fit.figure(best.utility, lambda setting: setting.utility), plain.utility
    )
    # The saved model is this encoder, so its own cost has to be affordable too.
    cost = max(-metric.gain(change.value), _cost(best, plain, metric))
    sentences = [
        found.reason,
        "The encoder is software, and does nothing for that stream.",
        f"From what it releases, an attacker tells who it is {percent(released.value)} of the time"
        f"{unseen}; from the plain model's embedding, {percent(_from_embedding(best, plain))}.",
    ]
    too_costly = round(cost - max_cost, 9) > 0
    if cost > 0:
        excess = ", which is more than was allowed" if too_costly else ""
        sentences.append(f"It costs {metric.number(cost)}{excess}.")
        if change.interval[0] <= 0 <= change.interval[1]:
            sentences.append("With these people, that is no measurable difference.")
    leaks_unseen_people = (leak.unseen or leak).interval[0] > leak.limit
    leaks = leaks_unseen_people or "released" in found.must_not_leave
    refused = too_costly or leaks
    if leaks:
        sentences.append("What it releases leaks, so it is not recommended.")
    if [*found.may_leave, *found.unsettled] == ["published"]:
        works = _policy_works(best, goal)
        refused |= not works
        fails = "but it is not shown to be both useful and within the limit for a whole visit"
        only = "may leave" if found.may_leave else "shows no leak"
        advice = "so use --policy" if works else fails
        sentences.append(f"Only the policy's output {only}, {advice}.")
    elif found.may_leave == ["published"] and not _policy_works(best, goal):
        sentences.append("The policy is not shown to be both useful and within the limit.")
    designs = [setting for setting in settings if setting.designed]
    differences = Differences(settings, goal)
    sentences += [_design_sentence(setting, plain, differences) for setting in designs]
    update = {"reason": " ".join(sentences), "recommended": None if refused else found.recommended}
    return found.model_copy(update=update)


def _from_embedding(setting: Setting, plain: Setting) -> float:
    """Return the plain embedding's leakage. If the encoder reads it, its attackers count too."""
    surfaces = list(setting.leakage)
    holders = (
        [plain, setting] if surfaces.index("embedding") < surfaces.index("released") else [plain]
    )
    return max(_leak(holder, "embedding").value for holder in holders)


def _policy_works(setting: Setting, goal: Goal) -> bool:
    policy = setting.policy
    assert policy and setting.utility
    utility = setting.utility.model_copy(update=dict(policy.utility))
    useful = answer([setting.model_copy(update={"utility": utility})], goal).recommended
    return bool(useful) and policy.identity.value <= _leak(setting, "published").limit


def _design_sentence(setting: Setting, plain: Setting, differences: Differences) -> str:
    kind = setting.optic.rpartition("+")[2].partition(":")[0]
    source = " from the person alone" * differences.on_person
    less = differences.hides_more(setting, plain)
    own, given = (differences.leakage(found).value for found in (setting, plain))
    said = (
        f"The sensor behind the designed {kind} optic gives {percent(own)}{source}, which is "
        f"{'' if less else 'not '}measurably less than {percent(given)}."
    )
    if own < given and (needed := differences.people_to_settle(setting, plain)):
        said += f" To tell, there are too few people: you need about {needed:,}."
    return said


def _cost(setting: Setting, plain: Setting, metric: Metric) -> float:
    assert setting.utility and plain.utility
    return metric.gain(plain.utility.value - setting.utility.value)


def _leak(setting: Setting, surface: str) -> Leak:
    return setting.leakage[surface][IDENTITY]
