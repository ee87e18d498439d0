"""What Liu et al. report, in per cent unless said otherwise."""

from collections.abc import Mapping

# By model and backbone: Table III's Double, Single and with IFNS and CFSA; Table IV's action,
# identity, gender, hair, glasses, top and bottom; and Table VI's clean footage.
_MSPNET = ("mspnet", "openai/clip-vit-base-patch16")
COMPARISON = {
    ("tsn", "resnet50"): (19.17, 20.21, 34.40),
    ("tsn", "densenet161"): (20.83, 21.43, 31.66),
    ("slowfast", "resnet50"): (20.88, 22.16, 59.27),
    ("slowonly", "resnet50"): (25.90, 24.88, 55.75),
    ("tsm", "resnet50"): (23.18, 26.12, 59.68),
    ("timesformer-space", "ViT-B"): (24.40, 21.05, 60.22),
    ("mvit", "mvit_v2_s"): (29.98, 31.51, 63.24),
    ("swin", "swin3d_b"): (34.70, 33.79, 64.57),
    ("videomae", "ViT-B"): (28.62, 32.07, 62.05),
    ("videomae-v2", "ViT-B"): (31.09, 35.21, 63.65),
    _MSPNET: (37.35, 38.38, 67.90),
}
ATTRIBUTES = ("attr_gender", "attr_hair", "attr_glasses", "attr_top", "attr_bottom")
LEAKAGE = {
    ("tsn", "resnet50"): (43.84, 8.53, 71.79, 59.44, 67.85, 28.38, 11.90),
    ("tsn", "densenet161"): (39.54, 6.15, 68.61, 60.20, 66.67, 25.33, 10.78),
    ("trn", "resnet50"): (51.85, 10.52, 65.78, 60.42, 68.42, 20.47, 13.47),
    ("slowfast", "resnet50"): (63.84, 5.25, 65.97, 54.19, 66.56, 21.73, 9.29),
    ("slowonly", "resnet50"): (60.40, 5.36, 66.84, 53.21, 68.05, 22.47, 7.68),
    ("tsm", "resnet50"): (63.33, 8.82, 69.33, 58.14, 70.33, 24.58, 10.32),
    ("timesformer-space", "ViT-B"): (64.33, 10.67, 67.27, 60.05, 70.14, 20.91, 10.91),
    ("mvit", "mvit_v2_s"): (67.69, 8.73, 66.67, 60.40, 72.55, 18.21, 10.67),
    ("swin", "swin3d_b"): (71.73, 6.31, 72.68, 55.79, 59.47, 23.68, 7.93),
    ("videomae", "ViT-B"): (69.45, 9.42, 69.67, 55.83, 67.78, 23.33, 12.85),
    ("videomae-v2", "ViT-B"): (71.52, 9.26, 73.16, 51.80, 69.84, 17.95, 12.67),
    _MSPNET: (74.83, 5.67, 67.50, 54.83, 69.91, 24.91, 9.76),
}
DROP = {
    ("slowfast", "resnet50"): (88.52, 59.27, -29.25),
    ("videomae", "ViT-B"): (86.37, 62.05, -24.32),
    _MSPNET: (79.52, 67.90, -11.62),
}
FULL_SIZE_MODELS = (
    "tsn:resnet50",
    "tsn:densenet161",
    "trn:resnet50",
    "slowfast",
    "slowonly",
    "tsm:resnet50",
    "timesformer-space",
    "mvit",
    "swin:swin3d_b",
    "videomae",
    "videomae-v2",
    ":".join(_MSPNET),
)
# The paper's models that veilcam lacks: the reason, and their figures in each table.
NOT_OFFERED = {
    "UniFormer V2-B/16": (
        "it is only in its authors' repository and in MMAction2, which needs the compiled MMCV",
        {"III": (31.85, 34.26, 64.92), "IV": (72.29, 5.83, 72.58, 54.41, 70.25, 17.33, 10.72)},
    ),
    "InternVideo2-B/14": (
        "it runs only from its authors' own code, and veilcam runs no downloaded code",
        {
            "III": (36.58, 36.93, 65.97),
            "IV": (73.25, 5.67, 65.33, 57.13, 68.65, 25.31, 11.87),
            "VI": (89.24, 65.97, -23.27),
        },
    ),
}

# Action and identity, from here on.
OPTICS = {
    "clean": (79.52, 98.36),
    "blur:sigma=10": (73.41, 87.91),
    "lowres:factor=8": (72.28, 83.16),
    "coded-aperture": (27.30, 3.94),
    "diffuser": (16.28, 4.26),
    "dypp": (39.52, 19.83),
}
WHOLE, BARE = (67.90, 9.05), (38.38, 18.36)  # ten layers, with and without IFNS and CFSA
OTHER_FILM = {
    "film:layers=10,age_days=30": (66.71, 8.62),
    "film:layers=8": (69.25, 17.93),
    "film:layers=12": (62.83, 7.92),
}
WITHOUT = {
    "cfsa": (50.96, 8.83),
    "ifns": BARE,
    "previous": (62.98, 10.00),
    "next": (61.50, 9.70),
    "mean": (53.27, 8.91),
}
STEPS = {1: (63.95, 8.73), 2: (66.89, 8.98), 4: WHOLE, 8: (66.58, 9.52), 16: (63.27, 10.27)}

# Action alone.
STILL = 74.83
CONDITIONS = {
    "low-light": 71.26,
    "backlight": 69.70,
    "moving-background": 67.99,
    "shake": 62.32,
    "objects": 69.14,
}

# Table VII: SSIM and PSNR in dB, then action and identity.
ATTACKS = {
    "clear": (1.0, None, 81.47, 99.25),
    "sensor": (0.459, 26.45, 69.81, 9.85),
    "blind-wiener": (0.350, 18.61, 27.69, 8.02),
    "restormer": (0.374, 21.95, 20.69, 7.21),
    "wiener": (0.435, 23.86, 38.74, 9.36),
    "richardson-lucy": (0.472, 25.51, 34.03, 9.67),
    "paired": (0.533, 36.62, 56.93, 19.07),
    "paired on film:layers=12": (0.476, 28.50, 50.28, 14.72),
}


def of_model(
    figures: Mapping[tuple[str, str], tuple[float, ...]], model: str, backbone: str
) -> tuple[float, ...]:
    """Those of the same backbone, or else of the paper's first model of that family."""
    family = {"mspnet-small": "mspnet", "timesformer": "timesformer-space"}.get(model, model)
    alike = {name: row for (kind, name), row in figures.items() if kind == family}
    return alike.get(backbone.partition(".")[0], next(iter(alike.values()), ()))
