"""A setting's reconstruction attacks, with a strip of example images."""

from collections.abc import Mapping
from dataclasses import dataclass

from veilcam.formats import Preview, Reconstruction, Setting
from veilcam.report._wording import attacks_in_order
from veilcam.report.html._preview import Drawing, draw


@dataclass(frozen=True)
class AttackTable:
    number: int  # of the setting
    optic: str
    rows: list[Reconstruction]
    strip: dict[str, Drawing]
    withheld: dict[str, list[str]]  # caption -> the rows that it stands in for


def attack_table(number: int, setting: Setting, previews: Mapping[str, Preview]) -> AttackTable:
    table = AttackTable(number, setting.name, attacks_in_order(setting), {}, {})
    for name in (row.name for row in table.rows if row.name in previews):
        drawing = draw(name, previews[name], [])
        if drawing.frames:
            table.strip[name] = drawing
        else:
            table.withheld.setdefault(drawing.caption, []).append(name)
    return table
