"""Columns that several tables share."""

from dataclasses import replace

from veilcam.formats import Metric
from veilcam.report._wording import target_name
from veilcam.report.tables._table import Column

SETTING = Column("setting", "Setting", names_row=True)
SURFACE = Column("surface", "Surface", names_row=True)
TARGET = Column("target", "Target", names_row=True, wording=target_name)
VERDICT = Column("verdict", "Verdict", wording=lambda verdict: verdict.replace("-", " "))
GUESSING = Column("baseline", "Guessing (%)", "share")
LIMIT = Column("limit", "Limit (%)", "share")
QUALITY = [
    Column("ssim", "SSIM", "number", decimals=3),
    Column("psnr", "PSNR (dB)", "number", decimals=1),
    Column("mse", "MSE", "number", decimals=1),
    Column("lpips", "LPIPS", "number", decimals=3),
]


def share(key: str, heading: str) -> Column:
    """Return a column of fractions with their intervals."""
    return Column(key, f"{heading} (%)", "share", interval=True)


def in_metric(key: str, metric: Metric, heading: str = "") -> Column:
    """Return a column of estimates in the task's metric."""
    heading = heading or metric.name[:1].upper() + metric.name[1:]
    if metric.unit == "%":
        return share(key, heading)
    unit = f" ({metric.unit.strip()})" if metric.unit else ""
    return Column(key, heading + unit, "number", interval=True, decimals=metric.decimals)


def csv_only(*columns: Column) -> list[Column]:
    return [replace(column, printed=False) for column in columns]


def details(*keys: str) -> list[Column]:
    """Return columns of plain values that only CSV holds."""
    return [Column(key, key, printed=False) for key in keys]
