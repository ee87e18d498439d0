"""Settings that differ in one number, read from their specs as typed (optics would need torch)."""

import re
from dataclasses import dataclass

_NUMBER = re.compile(r"(\w+)=([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Sweep:
    name: str  # of the optic that has the parameter
    parameter: str
    values: dict[int, float]  # by the setting's number, in rising order of value


def sweeps_of(optics: list[str]) -> list[Sweep]:
    """Return the sweeps among the specs, the longest first.

    >>> [sweep.values for sweep in sweeps_of(["film:layers=10", "blur:sigma=2", "film:layers=2"])]
    [{3: 2.0, 1: 10.0}]
    """
    families: dict[tuple[str, str, int, frozenset[tuple[int, str]]], dict[int, float]] = {}
    for number, optic in enumerate(optics, 1):
        links = [re.split("[:,]", link) for link in "".join(optic.split()).split("+")]
        words = frozenset((place, word) for place, link in enumerate(links) for word in link)
        for place, word in sorted(words):
            if (pair := _NUMBER.fullmatch(word)) and pair[1] != "seed":
                family = links[place][0], pair[1], place, words - {(place, word)}
                families.setdefault(family, {})[number] = float(pair[2])
    swept = [(family, values) for family, values in families.items() if len(values) > 1]
    return [
        Sweep(family[0], family[1], dict(sorted(values.items(), key=lambda item: item[1])))
        for family, values in sorted(swept, key=lambda item: -len(item[1]))
    ]


def short_names(optics: list[str], sweeps: list[Sweep]) -> list[str] | None:
    """Such as "blur" and "film 10"; None unless they are plain and tell the settings apart."""
    names = [re.sub(r":[^+]*|\s", "", optic) for optic in optics]
    for number, optic in enumerate(optics, 1):
        value = next((sweep.values[number] for sweep in sweeps if number in sweep.values), None)
        if value is not None and optic.count(":") == 1:
            names[number - 1] += f" {value:g}"
    plain = all(re.fullmatch(r"[\w .+-]{1,18}", name, re.ASCII) for name in names)
    return names if plain and len(set(names)) == len(names) else None
