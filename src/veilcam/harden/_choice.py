"""Which release encoder to use, and what to say of it and of the designed optics."""

from collections.abc import Sequence

from veilcam.audit import IDENTITY
from veilcam.formats import Answer, Leak, Setting
from veilcam.study import answer


def ranked(released: Sequence[Setting], plain: Setting, max_cost: float) -> list[Setting]:
    """Those within `max_cost` by least leakage, then the others by least cost."""

    def place(setting: Setting) -> tuple[float, ...]:
        cost, leak = _cost(setting, plain), _leak(setting, "released")
        # An encoder hides the people that it has learnt better than anyone else.
        worst = max(leak.value, (leak.unseen or leak).value, leak.baseline)
        return max(0, round(cost - max_cost, 9)), worst, cost

    return sorted(released, key=place)


def hardened_answer(
    settings: Sequence[Setting], plain: Setting, max_cost: float, bar: float
) -> Answer:
    best = settings[0]
    found, leak = answer([best], bar), _leak(best, "released")
    unseen = f", and {leak.unseen.value:.0%} among people it never saw" if leak.unseen else ""
    cost = _cost(best, plain)
    price = f"{cost:.1f}°" if best.utility and best.utility.metric == "degrees" else f"{cost:.0%}"
    sentences = [
        found.reason,
        "The encoder is software, and does nothing for that stream.",
        f"From what it releases, an attacker tells who it is {leak.value:.0%} of the time{unseen}; "
        f"from the plain model's embedding, {_from_embedding(best, plain):.0%}.",
    ]
    too_dear = round(cost - max_cost, 9) > 0
    if cost > 0:
        sentences.append(f"It costs {price}{', which is more than was allowed' * too_dear}.")
    leaks_to_strangers = (leak.unseen or leak).interval[0] > leak.limit
    refused = too_dear or leaks_to_strangers or "released" in found.must_not_leave
    if found.may_leave == ["published"]:
        works = _policy_works(best, bar)
        refused |= not works
        fails = "but it is not shown to be both useful and within the limit for a whole visit"
        advice = "so use --policy" if works else fails
        sentences.append(f"Only the policy's output may leave, {advice}.")
    sentences += [_on_a_design(one, plain) for one in settings if one.designed]
    update = {"reason": " ".join(sentences), "recommended": None if refused else found.recommended}
    return found.model_copy(update=update)


def _from_embedding(setting: Setting, plain: Setting) -> float:
    """If the encoder reads that embedding, its attackers count there too."""
    chain = list(setting.leakage)
    holders = [plain, setting] if chain.index("embedding") < chain.index("released") else [plain]
    return max(_leak(one, "embedding").value for one in holders)


def _policy_works(setting: Setting, bar: float) -> bool:
    policy = setting.policy
    assert policy and setting.utility
    utility = setting.utility.model_copy(update=dict(policy.utility))
    useful = answer([setting.model_copy(update={"utility": utility})], bar).recommended
    return bool(useful) and policy.identity.value <= _leak(setting, "published").limit


def _on_a_design(setting: Setting, plain: Setting) -> str:
    own, given = (_leak(one, "sensor") for one in (setting, plain))
    less = own.interval[1] < given.interval[0]
    return (
        f"The sensor behind the designed {setting.optic.rpartition('+')[2].partition(':')[0]} "
        f"optic gives {own.value:.0%}, which is {'' if less else 'not '}measurably less."
    )


def _cost(setting: Setting, plain: Setting) -> float:
    assert setting.utility and plain.utility
    lost = plain.utility.value - setting.utility.value
    return -lost if setting.utility.metric == "degrees" else lost


def _leak(setting: Setting, surface: str) -> Leak:
    return setting.leakage[surface][IDENTITY]
