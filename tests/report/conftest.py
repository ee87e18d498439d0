"""Made-up results, shaped like those of a small real study."""

import numpy as np
import pytest

from veilcam.formats import (
    Analysis,
    Answer,
    AuditResults,
    Control,
    DataSummary,
    Estimate,
    FaceMatch,
    Leak,
    Method,
    PositiveControl,
    Preview,
    Quality,
    Reconstruction,
    Results,
    Risk,
    SafeInterval,
    Setting,
    Utility,
)

ACTIONS = ["bend", "jack", "jump", "hop", "run", "side", "skip", "walk", "wave one", "wave two"]
IDENTIFIED = {"sensor": 0.95, "residual": 0.6, "embedding": 0.3, "scores": 0.18, "label": 0.11}
GAZE_IDENTIFIED = {
    "sensor": 0.95,
    "embedding": 0.9,
    "pca-8": 0.85,
    "bottleneck-8": 0.8,
    "gaze": 0.4,
    "token": 0.12,
    "gaze-residual": 0.2,
    "separate-8": 0.7,
}
ATTACKERS = {
    "statistics": "six summary statistics",
    "nearest": "nearest neighbour",
    "linear": "logistic regression",
    "cnn": "a small network trained from scratch",
}


def leak(value, via, classes=9):
    baseline = 1 / classes
    limit = baseline + 0.15 * (1 - baseline)
    low, high = max(value - 0.08, 0), min(value + 0.1, 0.99)
    verdict = "leaks" if low > limit else "within-limit" if high < limit else "inconclusive"
    return Leak(
        value=value,
        interval=(low, high),
        baseline=baseline,
        attacker="linear",
        via=via,
        verdict=verdict,
        advantage=(value - baseline) / (1 - baseline),
        limit=limit,
        accuracy=value,
        commonest=baseline + 0.01,
        classes=classes,
        rows=93,
        units=90,
        unit="groups",
        protocol="5 folds that hold out whole labels",
        ladder={name: value * (0.7 + 0.1 * rank) for rank, name in enumerate(ATTACKERS)},
        shuffled=Control(value=baseline, interval=(baseline - 0.05, baseline + 0.08), passed=True),
        units_to_settle=240 if verdict == "inconclusive" else None,
        seen=Estimate(value=value, interval=(low, high)) if via == "embedding" else None,
        unseen=Estimate(value=value, interval=(low, high)) if via == "embedding" else None,
        off_the_shelf=Estimate(value=0.14, interval=(0.08, 0.23)) if via == "sensor" else None,
    )


def setting(optic, rank, labels, attributes, identity):
    confusion = 9 * np.eye(len(labels), dtype=int)
    confusion[0, :2] = 7, 2
    accuracy = 0.96 - 0.03 * rank
    leakage = {
        surface: ({"subject": leak(value * (1 - 0.05 * rank), surface)} if identity else {})
        | {name: leak(0.3 + 0.6 * value, surface, classes=2) for name in attributes}
        for surface, value in IDENTIFIED.items()
    }
    return Setting(
        optic=optic,
        model=f"models/{rank}",
        simulated=optic != "clean",
        utility=Utility(
            value=accuracy,
            interval=(accuracy - 0.3, accuracy + 0.03),
            metric="accuracy",
            baseline=1 / len(labels),
            static_control=0.31,
            static_interval=(0.15, 0.52),
            still_gives_label_away=False,
            units=9,
            unit="people",
            labels=labels,
            confusion=confusion.tolist(),
        ),
        leakage=leakage if identity or attributes else {},
        identity="measured" if identity else "not measured",
    )


def study(optics=("clean", "film:layers=10"), labels=ACTIONS, attributes=(), identity=True):
    answer = Answer(
        recommended=optics[-1],
        reason="It recognises actions well enough, and its labels stay within the limit. "
        "Its stream still identifies people, so run the model on the device.",
        about=optics[-1],
        may_leave=["label"],
        must_not_leave=["sensor", "residual"],
        undecided=["embedding", "scores"],
    )
    unanswered = Answer(
        recommended=None,
        reason="The table has no subject column.",
        about=None,
        may_leave=[],
        must_not_leave=[],
        undecided=[],
    )
    return Results(
        task="action",
        settings=[setting(o, rank, labels, attributes, identity) for rank, o in enumerate(optics)],
        answer=answer if identity else unanswered,
        frontier={surface: list(optics[1::2]) for surface in IDENTIFIED if identity},
        safe_intervals=[],
        warnings=[],
        data=DataSummary(
            name="hallway",
            rows=93,
            groups=90,
            people=9 * identity,
            labels=len(labels),
            rendered=False,
        ),
        method=Method(
            version="0.1.0",
            model="tiny",
            seed=0,
            steps=300,
            folds=3,
            protocol="each holds out 3 people",
            window_s=1.6,
            step_s=0.2,
            working_size=(48, 64),
            min_accuracy=0.6,
            max_advantage=0.15,
            attackers=ATTACKERS,
            device="cpu",
        ),
    )


def crowded_study():
    """As much as a page has to bear: many long specs, many classes, names without a space."""
    optics = [f"film:layers={n},age_days=30,seed=12345+lowres:factor=8" for n in range(1, 12)]
    optics.append(f"psf:file={'measured_' * 12}.png")
    labels = ["unbroken" * 12, *(f"action {n}" for n in range(119))]
    results = study(optics, labels, ["attr_glasses", "attr_" + "long" * 20])
    results.safe_intervals = [
        SafeInterval(family="film", parameter="layers", surface=name, tested=[1, 2, 3], safe=safe)
        for name, safe in [("sensor", []), ("label", [2, 3])]
    ]
    results.settings[0].attacks = [rebuilt("unbroken" * 12, "C", 0.5, tested_on=optics[-1])]
    results.warnings = ["A still frame gives the label away under " + optics[-1]]
    return results


def around(value, reach=0.05):
    return Estimate(value=value, interval=(value - reach, value + reach))


def analysed(found):
    found.top_k = {3: around(0.45), 5: around(0.65)}
    found.differences = {"gaze": around(-0.28), "gaze-residual": around(0.012)}
    releases = [1, 2, 5, 10, 25, 50]
    found.analyses = {
        "repeated": Analysis(
            title="Repeated releases",
            summary="The attacker pools consecutive releases of one recording.",
            figures={"1 release": around(0.12), "50 releases": around(0.61)},
            curves={
                name: [(count, 0.12 * count**power) for count in releases]
                for name, power in [("histogram", 0.42), ("mean", 0.3), ("vote", 0.1)]
            },
            axes=("releases", "identity leakage"),
            releases_to_limit=10,
        ),
        "linking": Analysis(
            title="Linking strangers",
            summary="Pairs of recordings are matched without enrolment.",
            figures={"equal error rate": around(0.31), "area under the curve": around(0.75)},
            curves={"cosine": [(x, x ** (1 / 3)) for x in np.linspace(0, 1, 50)]},
            axes=("false matches", "true matches"),
        ),
        "protocols": Analysis(
            title="Other splits", summary="Random rows flatter.", figures={"random": around(0.2)}
        ),
    }
    return found


def gaze_study():
    results = study(["clean", "diffuser"])
    results.task, results.data.labels = "gaze", 0
    results.method.window_s = results.method.step_s = None
    results.method.max_degrees = 6
    for entry, error in zip(results.settings, (3.2, 4.5), strict=True):
        entry.leakage = {
            name: {"subject": leak(value, name)} for name, value in GAZE_IDENTIFIED.items()
        }
        entry.utility = Utility(
            **around(error, 0.6).model_dump(),
            metric="degrees",
            baseline=11.3,
            static_control=9.4,
            static_interval=(8.1, 10.7),
            still_gives_label_away=False,
            units=9,
            unit="people",
            by_surface={"gaze": around(error, 0.6), "token": around(12.5, 1.5)},
        )
    analysed(results.settings[1].leakage["token"]["subject"])
    results.frontier = {name: ["clean"] for name in GAZE_IDENTIFIED}
    results.answer.reason = "It follows gaze well enough, and one token stays within the limit."
    results.answer.may_leave, results.answer.undecided = ["token"], ["gaze-residual"]
    results.answer.must_not_leave = [name for name, share in GAZE_IDENTIFIED.items() if share > 0.3]
    return results


def gaze_previews(rng):
    sizes = {"embedding": 192, "pca-8": 8, "bottleneck-8": 8}
    return {
        "sensor": Preview(rng.integers(90, 140, (1, 36, 60, 3), np.uint8), "One still"),
        **{name: Preview(rng.normal(size=n), f"{n} numbers") for name, n in sizes.items()},
        "gaze": Preview(np.array([12.34, -3.0]), "Yaw and pitch"),
        "token": Preview(None, "Bin 77"),
        "gaze-residual": Preview(np.array([0.4, -0.8]), "Yaw and pitch"),
        "separate-8": Preview(rng.normal(size=8), "8 numbers"),
    }


def previews(results):
    rng = np.random.default_rng(0)
    if results.task == "gaze":
        return {setting.optic: gaze_previews(rng) for setting in results.settings}
    if results.task == "identity":
        still = Preview(rng.integers(90, 140, (1, 56, 46, 3), np.uint8), "One still")
        return {setting.optic: {"sensor": still} for setting in results.settings}
    return {
        setting.optic: {
            "sensor": Preview(rng.integers(90, 140, (8, 24, 32, 3), np.uint8), "4 of 8 frames")
            if setting.simulated
            else Preview(None, "Clear frames are withheld."),
            "residual": Preview(rng.integers(120, 136, (7, 24, 32, 3), np.uint8), "4 of 7 frames"),
            "embedding": Preview(rng.normal(size=128), "128 numbers"),
            "scores": Preview(rng.dirichlet([0.2] * len(setting.utility.labels)), "One per class"),
            "label": Preview(None, setting.utility.labels[0]),
        }
        for setting in results.settings
    }


# optic -> identity leakage of the sensor, and accuracy
BENCHMARK = {
    "clean": (0.98, 0.95),
    "blur:sigma=10": (0.9, 0.84),
    "lowres:factor=8": (0.94, 0.88),
    "coded-aperture": (0.88, 0.7),
    "diffuser": (0.86, 0.72),
    "dypp": (0.6, 0.66),
    **{f"film:layers={n}": (1 - 0.003 * n**2, 0.96 - 0.012 * n) for n in (10, 2, 4, 6, 8)},
}


def rebuilt(name, level, value, **more):
    faces = FaceMatch(
        recogniser="dlib", faces=88, similarity=0.934, others=0.861, threshold=0.911, verified=0.75
    )
    return Reconstruction(
        name=name,
        level=level,
        description=f"What {name} does, said in about one line of plain words.",
        quality=Quality(ssim=value, psnr=None if name == "clear" else 30 * value, mse=101.8),
        accuracy=around(0.57),
        identity=leak(min(value, 0.97), name),
        faces=faces,
        **more,
    )


def benchmark_study():
    results = study(list(BENCHMARK))
    for entry, (identified, accuracy) in zip(results.settings, BENCHMARK.values(), strict=True):
        entry.utility.value, entry.utility.interval = accuracy, (accuracy - 0.1, accuracy + 0.04)
        entry.leakage = {
            name: {"subject": leak(max(share * identified, 0.11), name)}
            for name, share in IDENTIFIED.items()
        }
        entry.quality = Quality(ssim=0.459, psnr=26.44, mse=147.2)
    results.settings[0].quality = Quality(ssim=1, psnr=None, mse=0, lpips=0)
    results.safe_intervals = [
        SafeInterval(family="film", parameter="layers", surface="sensor", tested=[2, 10], safe=[])
    ]
    film = results.settings[6]
    trained = rebuilt("restormer", "C", 0.7)
    film.attacks = [
        trained,
        rebuilt("restormer-12", "C", 0.2, tested_on="film:layers=12"),
        rebuilt("wiener", "B", 0.44),
        rebuilt("richardson-lucy", "B", 0.47),
        rebuilt("blind-wiener", "A", 0.12),
        rebuilt("sensor", None, 0.46),
        rebuilt("clear", None, 1),
    ]
    film.leakage["sensor"]["subject"].via = "wiener"
    results.settings[7].leakage["sensor"]["subject"].via = "mean-frame"
    return results


def identity_study():
    results = benchmark_study()
    results.task, results.frontier, results.data.labels = "identity", {}, 0
    unset = dict.fromkeys(["model", "steps", "folds", "protocol", "window_s", "step_s"])
    results.method = results.method.model_copy(update=unset)
    results.settings = [results.settings[0], *results.settings[5:8]]
    for entry in results.settings:
        entry.utility = entry.model = None
        entry.leakage = {"sensor": entry.leakage["sensor"]}
        for row in entry.attacks:
            row.accuracy = None
    results.answer = Answer(
        recommended=None,
        reason="Every setting's stream identifies people.",
        about="dypp",
        may_leave=[],
        must_not_leave=["sensor"],
        undecided=[],
    )
    return results


def strips(results):
    frames = np.random.default_rng(0).integers(90, 140, (2, 24, 32, 3), np.uint8)
    withheld = Preview(None, "Withheld.")
    return {
        entry.optic: {
            row.name: withheld if row.name in ("clear", "restormer") else Preview(frames, "Two")
            for row in entry.attacks
        }
        for entry in results.settings
    }


def audit():
    return AuditResults(
        source="features.npz",
        leakage={
            "layer 12": {
                "subject": leak(0.8, "layer 12"),
                "attr_glasses": leak(0.9, "layer 12", 2),
            },
            "tokens": {"subject": leak(0.11, "tokens"), "attr_glasses": leak(0.45, "tokens", 2)},
        },
        max_advantage=0.15,
        attackers=ATTACKERS,
        warnings=["Rows are taken as independent."],
    )


def risk(value, baseline, limit, reach=0.005, **more):
    low, high = value - reach, value + reach
    verdict = "leaks" if low > limit else "within-limit" if high < limit else "inconclusive"
    fields = {"verdict": verdict, "via": "features", "method": "Pairs were compared."} | more
    control = Control(**around(baseline, 0.002).model_dump(), passed=True)
    return Risk(
        value=value, interval=(low, high), baseline=baseline, limit=limit, control=control, **fields
    )


def audit_with_risks():
    """400 people, and every risk within its limit."""
    identity = leak(0.004, "features", classes=400)
    identity.interval, identity.limit, identity.reliably_named = (0.0021, 0.0074), 0.025, 0
    identity.shuffled.interval = (0.001, 0.005)
    identity.planted = PositiveControl(
        **around(0.04, 0.01).model_dump(), ideal=0.05, planted_in=3, passed=True
    )
    identity.risks = {
        "repeated": risk(
            0.012, 0.0025, 0.025, releases=4, curves={"mean": [(1, 0.004), (2, 0.007), (4, 0.012)]}
        ),
        "linkability": risk(
            0.53,
            0.5,
            0.575,
            figures={"EER": around(0.47), "D-sys": around(0.06)},
            curves={"cosine": [(x, 1 - x**0.8) for x in (0, *np.geomspace(0.001, 1, 40))]},
        ),
        "singling-out": risk(0.01, 0.01, 0.16, verdict=None),
        "inversion": risk(0.02, 0.01, 0.16, psnr=14.2, baseline_psnr=14.1),
    }
    return AuditResults(
        source="features",
        leakage={"features": {"subject": identity, "attr_glasses": leak(0.45, "features", 2)}},
        max_advantage=0.15,
        max_times_chance=10,
        releases=25,
        attackers=ATTACKERS,
        warnings=[],
    )


@pytest.fixture
def risky():
    return audit_with_risks()


@pytest.fixture
def make_risk():
    return risk


@pytest.fixture
def make_study():
    return study


@pytest.fixture
def make_previews():
    return previews


@pytest.fixture
def make_strips():
    return strips


@pytest.fixture
def benchmarked():
    return benchmark_study()


@pytest.fixture
def identity():
    return identity_study()


@pytest.fixture
def gaze():
    return gaze_study()


@pytest.fixture
def add_analyses():
    return analysed


@pytest.fixture
def crowded():
    return crowded_study()


@pytest.fixture
def audit_results():
    return audit()
