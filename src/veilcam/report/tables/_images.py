"""The tables of a study's images: their quality, and the attacks on them."""

from collections.abc import Sequence

from veilcam.formats import Setting
from veilcam.report._wording import LEVELS, QUALITY_KEY, attacks_in_order
from veilcam.report.tables._columns import (
    GUESSING,
    QUALITY,
    SETTING,
    VERDICT,
    csv_only,
    details,
    share,
)
from veilcam.report.tables._table import Column, DataTable, Row

_PICTURES = Column("pictures", "Pictures", names_row=True)


def image_tables(settings: Sequence[Setting]) -> list[DataTable]:
    return [_attacks(settings), _galleries(settings), _quality(settings)]


def _quality(settings: Sequence[Setting]) -> DataTable:
    rows = [{"setting": found.name, **dict(found.quality)} for found in settings if found.quality]
    return DataTable("quality", f"Picture quality. {QUALITY_KEY}", [SETTING, *QUALITY], rows)


def _attacks(settings: Sequence[Setting]) -> DataTable:
    columns = [
        *(SETTING, _PICTURES, Column("tested_on", "Tested on", names_row=True)),
        *(Column("level", "Level"), *QUALITY[:2], *csv_only(*QUALITY[2:])),
        *(share("accuracy", "Accuracy"), share("identity", "Identity"), GUESSING, VERDICT),
        Column("face_similarity", "Face similarity", "number", decimals=3),
        Column("face_others", "To other people", "number", decimals=3),
        *details("limit", "face_verified", "face_threshold", "face_recogniser"),
    ]
    rows: list[Row] = []
    for setting in settings:
        for attack in attacks_in_order(setting):
            row = {"setting": setting.name, "pictures": attack.name, **dict(attack.quality or ())}
            row |= {key: getattr(attack, key) for key in ("level", "tested_on", "accuracy")}
            row |= {f"face_{key}": value for key, value in attack.faces or ()}
            if leak := attack.identity:
                row |= {"identity": leak, "verdict": leak.verdict}
                row |= {"baseline": leak.baseline, "limit": leak.limit}
            rows.append(row)
    levels = "; ".join(f"at {level}, {meaning}" for level, meaning in LEVELS.items())
    caption = (
        "Reconstruction attacks. Identity is the balanced accuracy of attackers retrained on the "
        f"pictures. Levels: {levels}."
    )
    return DataTable("attacks", caption, columns, rows)


def _galleries(settings: Sequence[Setting]) -> DataTable:
    ranks = range(1, 6)
    columns = [
        *(SETTING, _PICTURES, Column("attacker", "Attacker", names_row=True)),
        Column("people", "People", "count", names_row=True),
        *(Column(f"top_{k}", f"Top-{k} (%)", "share", True, printed=k in (1, 5)) for k in ranks),
        *details("chance", "limit", "probes", "learned_on", "adapts", "detected"),
    ]
    rows: list[Row] = [
        {"setting": setting.name}
        | {key: getattr(attack, key) for key in ("pictures", "attacker", "adapts", "detected")}
        | gallery.model_dump(exclude={"top_k"})
        | {f"top_{k}": found for k, found in gallery.top_k.items()}
        for setting in settings
        for attack in setting.galleries
        for gallery in attack.galleries
    ]
    caption = (
        "Identification in galleries of several sizes. Each person is enrolled with one picture. "
        "Top-k is how often the person is among the first k guesses."
    )
    return DataTable("galleries", caption, columns, rows)
