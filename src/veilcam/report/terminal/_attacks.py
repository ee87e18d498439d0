"""Reconstruction attacks, whole at 80 columns."""

from collections.abc import Sequence

from rich.table import Table

from veilcam.formats import Reconstruction, Setting
from veilcam.report import _wording
from veilcam.report._decisions import Explainer
from veilcam.report._wording import NOT_MEASURED, cosine, percent
from veilcam.report.terminal._leakage import verdict_text
from veilcam.report.terminal._printer import Printer, figure_text, table


def print_attacks(out: Printer, setting: Setting) -> None:
    attacks = _wording.attacks_in_order(setting)
    out.heading(f"Reconstruction attacks on {setting.name}")
    out.print(_attacks_table(attacks))
    out.lines(
        *(
            f"{attack.name}: {Explainer().finding(attack.name, _wording.IDENTITY, leak)}."
            for attack in attacks
            if (leak := attack.identity)
        )
    )
    notes = {attack.name: _footnote(attack) for attack in attacks}
    out.lines(*(f"* {name}: {note}." for name, note in notes.items() if note), "")
    faces = [
        [
            attack.name,
            cosine(match.similarity),
            "" if match.others is None else cosine(match.others),
            f"{percent(match.verified):>4} of {match.faces}",
        ]
        for attack in attacks
        if (match := attack.faces)
    ]
    if faces:
        out.print(table(["pictures", "face similarity", "chance", "verified"], faces), "")


def print_attack_keys(out: Printer, attacks: Sequence[Reconstruction]) -> None:
    for level in sorted({attack.level for attack in attacks if attack.level}):
        out.lines(f"Level {level}: {_wording.LEVELS[level]}.")
    faces = dict.fromkeys(_wording.faces_key(attack.faces) for attack in attacks if attack.faces)
    out.paragraph(" ".join([_wording.ATTACKS_KEY, *faces]))


def _footnote(attack: Reconstruction) -> str:
    elsewhere = f"on another optic, {attack.tested_on}, so not part of this leakage"
    notes = _wording.held_out_remark(attack), attack.tested_on and elsewhere
    return "; ".join(filter(None, notes))


def _attacks_table(attacks: Sequence[Reconstruction]) -> Table:
    has_accuracy = any(attack.accuracy for attack in attacks)
    headers = ["", "pictures", "SSIM", "PSNR", *["accuracy"] * has_accuracy, "identity", ""]
    rows = []
    for attack in attacks:
        quality, leak = _wording.quality_figures(attack.quality), attack.identity
        name = attack.name + "*" * bool(_footnote(attack))
        accuracy = [figure_text(attack.accuracy) if attack.accuracy else NOT_MEASURED]
        identity = (figure_text(leak), verdict_text(leak)) if leak else (NOT_MEASURED,)
        figures = quality["SSIM"], quality["PSNR"], *accuracy * has_accuracy, *identity
        rows.append((attack.level or "", name, *figures))
    made = table(headers, rows, no_wrap=headers[2:])
    made.padding = (0, 0)  # the box's own gap is all that 80 columns leave room for
    return made
