"""Which release encoder to use, and what to say of it and of the designed optics."""

from collections.abc import Sequence

from veilcam.audit import IDENTITY
from veilcam.formats import Answer, Goal, Leak, Metric, Setting
from veilcam.report import percent
from veilcam.study import answer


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
    settings: Sequence[Setting], plain: Setting, max_cost: float, goal: Goal
) -> Answer:
    """Return the answer about the first of `settings`, set against the `plain` model."""
    best = settings[0]
    found, leak = answer([best], goal), _leak(best, "released")
    unseen = f", and {percent(leak.unseen.value)} among people it never saw" if leak.unseen else ""
    cost = _cost(best, plain, goal.metric)
    sentences = [
        found.reason,
        "The encoder is software, and does nothing for that stream.",
        f"From what it releases, an attacker tells who it is {percent(leak.value)} of the time"
        f"{unseen}; from the plain model's embedding, {percent(_from_embedding(best, plain))}.",
    ]
    too_costly = round(cost - max_cost, 9) > 0
    if cost > 0:
        excess = ", which is more than was allowed" if too_costly else ""
        sentences.append(f"It costs {goal.metric.number(cost)}{excess}.")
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
    sentences += [_design_sentence(setting, plain) for setting in settings if setting.designed]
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


def _design_sentence(setting: Setting, plain: Setting) -> str:
    own, given = _leak(setting, "sensor"), _leak(plain, "sensor")
    less = own.interval[1] < given.interval[0]
    return (
        f"The sensor behind the designed {setting.optic.rpartition('+')[2].partition(':')[0]} "
        f"optic gives {percent(own.value)}, which is {'' if less else 'not '}measurably less."
    )


def _cost(setting: Setting, plain: Setting, metric: Metric) -> float:
    assert setting.utility and plain.utility
    return metric.gain(plain.utility.value - setting.utility.value)


def _leak(setting: Setting, surface: str) -> Leak:
    return setting.leakage[surface][IDENTITY]
