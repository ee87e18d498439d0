"""Any text as LaTeX that prints it, under pdflatex and with no package."""

import re
import unicodedata

_GREEK = {
    unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"): name
    for case, names in {
        "SMALL": "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
        "sigma tau upsilon phi chi psi omega",
        "CAPITAL": "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
    }.items()
    for name in names.split()
}
_MATHEMATICS = _GREEK | {
    "\N{GREEK SMALL LETTER EPSILON}": "varepsilon",
    "\N{MICRO SIGN}": "mu",
    "\N{MULTIPLICATION SIGN}": "times",
    "±": "pm",
    "≤": "leq",
    "≥": "geq",
    "≈": "approx",
    "→": "rightarrow",
}
_COMMANDS = (
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        # These two would be read as options of the `\\` that ends the line before.
        "[": "{[}",
        "*": "{*}",
        "°": r"$^\circ$",
        "…": r"\ldots{}",
        "\N{EN DASH}": "--",
        "\N{EM DASH}": "---",
        "\N{MINUS SIGN}": "$-$",
        "\N{LEFT SINGLE QUOTATION MARK}": "{`}",
        "\N{RIGHT SINGLE QUOTATION MARK}": "{'}",
        "“": "{``}",
        "”": "{''}",
    }
    | {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"$\\{name}$" for mark, name in _MATHEMATICS.items()}
)
# The Latin letters that LaTeX's default font encoding can print.
_LATIN = re.compile(r"[ -~À-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİ-ķĹ-ľŁ-ňŌ-ťŨ-űŴ-ž]")
_LIGATURE = re.compile(r"([-',])\1")
_LONGEST_WORD = 11  # that is kept whole in a narrow column


def escape(text: str, *, breakable: bool = False) -> str:
    r"""Return LaTeX that prints `text` on one line.

    Args:
        text: A name or a sentence.
        breakable: Allow line breaks within words, as long optic specs need in a narrow column.

    >>> print(escape("50% of a_b --steps"))
    50\% of a\_b -{}-steps
    """
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    pieces, unbroken = [], 0
    for place, mark in enumerate(text):
        pieces.append(_character(mark) + "{}" * bool(_LIGATURE.match(text, place)))
        unbroken = 0 if mark == " " else unbroken + (1 if mark.isascii() else _LONGEST_WORD)
        if breakable and (mark in ":,+/=_" or unbroken > _LONGEST_WORD):
            pieces.append(r"\allowbreak{}")
            unbroken = 0 if mark in ":,+/=_" else _LONGEST_WORD - 2
    return "".join(pieces)


def _character(mark: str) -> str:
    if mark in _COMMANDS:
        return _COMMANDS[mark]
    if _LATIN.match(mark):
        return mark
    code = f"{{[U+{ord(mark):04X}]}}"
    # XeLaTeX and LuaLaTeX read any script. pdflatex would stop, so it prints the code point.
    return rf"\ifdefined\Umathcode {mark}\else{code}\fi{{}}" if mark.isprintable() else code
