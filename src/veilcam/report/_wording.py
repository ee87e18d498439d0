"""Words and number formats that the page and the terminal share."""

from collections.abc import Sequence

from veilcam.formats import (
    Answer,
    FaceMatch,
    Leak,
    Leakage,
    Quality,
    Reconstruction,
    Results,
    SafeInterval,
    Utility,
    Verdict,
)

IDENTITY = "subject"
FLOOR = "An attack shows a floor on leakage, not a ceiling: a stronger attacker may learn more."
NOT_MEASURED = "not measured"
QUALITY_COLUMNS = ("SSIM", "PSNR", "MSE", "LPIPS")
QUALITY_KEY = (
    "The sensor's pictures against the clear ones. Lower SSIM and PSNR, and higher MSE (white is "
    "255) and LPIPS, mean a worse picture, which is not the same as less leakage."
)
ATTACKS_KEY = (
    "Identity is measured by attackers retrained on the rebuilt pictures, and counts toward the "
    "sensor's figure."
)
LEVELS = {
    "A": "the attacker does not know the optic",
    "B": "the attacker knows the optic",
    "C": "the attacker trains on pairs of clear and sensor pictures",
}

_ACTION_SURFACES = {
    "sensor": "the camera's stream",
    "residual": "frame differences (IFNS)",
    "embedding": "the model's features",
    "released": "what the release encoder gives out",
    "scores": "per-class scores",
    "label": "the winning class",
    "published": "one label, after the output policy",
}
_GAZE_SURFACES = {
    "sensor": "the camera's stream",
    "embedding": "the autoencoder's class token",
    "pca-8": "8 components of the embedding",
    "bottleneck-8": "8-D, on the frozen backbone",
    "gaze": "continuous yaw and pitch",
    "token": "one of 16 \N{MULTIPLICATION SIGN} 8 gaze bins",
    "gaze-residual": "gaze minus its bin's centre",
    "separate-8": "8-D, from a separate network",
    "released": "what the release encoder gives out",
    "published": "one token, after the output policy",
}
_DESCRIBE_SURFACES = {
    "sensor": "the camera's stream",
    "reconstruction": "the picture that the backbone sees",
    "embedding": "the vision tower's features",
    "scores": "the probability of an anomaly",
    "text": "the answers, word by word",
}
VERDICTS: dict[Verdict, str] = {
    "leaks": "leaks",
    "inconclusive": "inconclusive",
    "within-limit": "within limit",
}


def glosses(task: str) -> dict[str, str]:
    """A few words on each surface of a task's chain."""
    chain = {"gaze": _GAZE_SURFACES, "describe": _DESCRIBE_SURFACES}.get(task, _ACTION_SURFACES)
    return {"scene": "before the optic"} | chain


def percent(share: float) -> str:
    return f"{_points(share)}%"


def span(interval: tuple[float, float]) -> str:
    joint = " to " if interval[0] < 0 else "\N{EN DASH}"  # a dash would read as another minus
    return f"{_points(interval[0])}{joint}{percent(interval[1])}"


def signed(difference: float) -> str:
    """In percentage points."""
    return f"{100 * difference:+z.1f}".replace("-", "\N{MINUS SIGN}")


def _points(share: float) -> str:
    # "100%" and "0%" claim more than "almost", so those keep a decimal.
    almost = 0 < share < 0.0051 or 0.9949 < share < 1
    return f"{100 * share:z.{int(almost)}f}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(values: Sequence[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def target_name(target: str) -> str:
    return "identity" if target == IDENTITY else target.removeprefix("attr_")


def cosine(similarity: float) -> str:
    return f"{similarity:z.3f}"


def quality_figures(quality: Quality | None) -> dict[str, str]:
    if quality is None:
        return dict.fromkeys(QUALITY_COLUMNS, NOT_MEASURED)
    figures = (
        f"{quality.ssim:z.3f}",
        "identical" if quality.psnr is None else f"{quality.psnr:z.1f} dB",
        f"{quality.mse:.1f}",
        NOT_MEASURED if quality.lpips is None else f"{quality.lpips:z.3f}",
    )
    return dict(zip(QUALITY_COLUMNS, figures, strict=True))


def faces_key(faces: FaceMatch) -> str:
    return (
        f"Face similarity is the cosine by {faces.recogniser} between a picture and its clear "
        "original; chance is the same against other people's. A face counts as verified from "
        f"{cosine(faces.threshold)}, which says little where similarity is at chance."
    )


def held_out_remark(row: Reconstruction) -> str:
    """Level C counts only people that its network never saw, so guessing does better."""
    if row.level != "C" or row.identity is None:
        return ""
    people, guessing = row.identity.classes, percent(row.identity.baseline)
    return f"among the {people} people that the network never saw (guessing: {guessing})"


def route(leak: Leak, leakage: Leakage, attacks: Sequence[Reconstruction] = ()) -> str:
    """The attacker and what it read, which need not be one of the surfaces."""
    if leak.via in leakage:
        return f"{leak.attacker} via {leak.via}"
    if any(attack.name == leak.via for attack in attacks):
        return f"{leak.attacker} via the {leak.via} reconstruction"
    return f"{leak.attacker} via {leak.via}, a derived view"


def safe_values(interval: SafeInterval) -> str:
    return f"{interval.parameter} = {listed(interval.safe)}" if interval.safe else "there is none"


def critical_rates(interval: SafeInterval, task: str) -> str:
    """Equation 28 of the SP-VLM paper in words; empty unless patterns were swept."""
    if not interval.critical_rates:
        return ""
    useful, within = (interval.critical_rates[name] for name in ("behaviour", "identity"))
    said = [f"within the limit up to {100 * within:.2g}%" if within else "never within the limit"]
    if task != "identity":
        said.insert(0, f"useful from {100 * useful:.2g}%" if useful else "never useful")
    return f"Sampling rates tested: {', '.join(said)}."


def release_lists(answer: Answer) -> list[tuple[Verdict, str, list[str]]]:
    """The answer's surfaces under their headings, each with the verdict it stands for."""
    lists: list[tuple[Verdict, str, list[str]]] = [
        ("within-limit", "May leave the device", answer.may_leave),
        ("leaks", "Must not leave the device", answer.must_not_leave),
    ]
    if answer.undecided:
        lists.append(("inconclusive", "Undecided, so keep on the device", answer.undecided))
    return lists


def realism_caveat(results: Results) -> str:
    """What in the study was not real; empty if everything was."""
    simulated = [setting.simulated for setting in results.settings]
    unreal = []
    if any(simulated):
        unreal.append("the optics are simulated")
    if results.data.rendered:
        unreal.append("the scenes are rendered")
    if not unreal:
        return ""
    footage = "footage of real people" if results.data.rendered else "footage"
    return f"{' and '.join(unreal).capitalize()}. Confirm the figures on {footage} from the camera."


def further_figures(utility: Utility) -> list[str]:
    """A sentence for each other optic that the models were tested behind, and on the detector."""
    figures = {f"Accuracy when tested on {spec}": one for spec, one in utility.elsewhere.items()}
    if utility.detected:
        figures["Frames in which the detector found a person"] = utility.detected
    return [
        f"{name}: {percent(one.value)} ({span(one.interval)})." for name, one in figures.items()
    ]
