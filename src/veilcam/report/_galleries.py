"""A setting's galleries as tables of words, for the page and the terminal alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from veilcam.formats import Estimate, GalleryAttack, Setting, Spread
from veilcam.report._wording import percent, span

_COLUMNS = 4  # of figures: what fits a terminal, and a phone


class Cell(NamedTuple):
    figure: str
    detail: str = ""
    over: bool = False  # the whole interval is above the limit


class GalleryTable(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[str, dict[str, list[Cell]]]  # probe images -> attacker -> a cell for each column
    footer: dict[str, list[str]]


def gallery_tables(setting: Setting) -> list[GalleryTable]:
    """Top-1 for each size, then every k across the sizes."""
    attacks = setting.galleries
    if not attacks:
        return []
    starts = range(0, len(attacks[0].galleries), _COLUMNS)
    return [*(_by_size(attacks, slice(at, at + _COLUMNS)) for at in starts), _across(attacks)]


def gallery_details(setting: Setting) -> list[GalleryTable]:
    """Every k with its interval: a table for each size."""
    attacks = setting.galleries
    return [_by_rank(attacks, place) for place in range(len(attacks[0].galleries))]


def gallery_key(settings: Sequence[Setting]) -> list[str]:
    """Lines that explain the tables; none if there are no galleries."""
    attacks = [attack for setting in settings for attack in setting.galleries]
    if not attacks:
        return []
    lines = [
        "Each person is enrolled with one picture, and their others are the probes. Top-k is how "
        "often the person is among the first k guesses. The 95% intervals count people, and ! "
        "marks one that is wholly over the limit. Clear pictures are for comparison.",
        *dict.fromkeys(f"{attack.attacker}: {attack.description}." for attack in attacks),
    ]
    if learning := [attack for attack in attacks if attack.galleries[0].learned_on is not None]:
        counts = ", ".join(
            f"{gallery.learned_on} for {gallery.people}" for gallery in learning[0].galleries
        )
        lines.append(f"People outside the gallery to learn from, by its size: {counts}.")
    return lines


def _by_size(attacks: Sequence[GalleryAttack], part: slice) -> GalleryTable:
    def cells(attack: GalleryAttack) -> list[Cell]:
        counts = attack.pictures != "clear"
        return [
            _cell(gallery.top_k[1], counts and gallery.top_k[1].interval[0] > gallery.limit)
            for gallery in attack.galleries[part]
        ]

    sizes = attacks[0].galleries[part]
    footer = {
        "chance": [_fine(gallery.chance) for gallery in sizes],
        "limit": [_fine(gallery.limit) for gallery in sizes],
    }
    columns = [f"{gallery.people} people" for gallery in sizes]
    return GalleryTable("Top-1 by the size of the gallery", columns, _rows(attacks, cells), footer)


def _across(attacks: Sequence[GalleryAttack]) -> GalleryTable:
    sizes, ranks = attacks[0].galleries, list(attacks[0].across_sizes)
    chance = sum(gallery.chance for gallery in sizes) / len(sizes)
    title = "Mean \N{PLUS-MINUS SIGN} standard deviation across the sizes"
    return GalleryTable(
        title if len(sizes) > 1 else "By the number of guesses",
        [f"top-{k}" for k in ranks],
        _rows(attacks, lambda attack: list(map(_spread, attack.across_sizes.values()))),
        {"chance": [_fine(k * chance) for k in ranks]},
    )


def _by_rank(attacks: Sequence[GalleryAttack], place: int) -> GalleryTable:
    size = attacks[0].galleries[place]
    return GalleryTable(
        f"{size.people} people, {size.probes} probes",
        [f"top-{k}" for k in size.top_k],
        _rows(attacks, lambda attack: list(map(_cell, attack.galleries[place].top_k.values()))),
        {"chance": [_fine(k * size.chance) for k in size.top_k]},
    )


def _rows(
    attacks: Sequence[GalleryAttack], cells: Callable[[GalleryAttack], list[Cell]]
) -> dict[str, dict[str, list[Cell]]]:
    detected = {
        attack.pictures: attack.detected for attack in attacks if attack.detected is not None
    }
    rows: dict[str, dict[str, list[Cell]]] = {}
    for attack in attacks:
        heading = attack.pictures
        if heading in detected:
            heading += f" (a face is found in {percent(detected[heading])})"
        rows.setdefault(heading, {})[attack.attacker] = cells(attack)
    return rows


def _cell(figure: Estimate, over: bool = False) -> Cell:
    return Cell(_fine(figure.value) + "!" * over, span(figure.interval), over)


def _spread(figure: Spread) -> Cell:
    detail = "" if figure.std is None else f"\N{PLUS-MINUS SIGN}{100 * figure.std:.1f}"
    return Cell(_fine(figure.mean), detail)


def _fine(fraction: float) -> str:
    """Whole points would not tell chance in a large gallery from zero."""
    return f"{fraction:.1%}"
