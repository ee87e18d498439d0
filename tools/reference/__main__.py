"""Write docs/reference from the code. `make reference` runs this.

Signatures are read from the source, and text is wrapped here, so that the pages depend on neither
the version of Python nor the terminal.
"""

import subprocess
import sys
from pathlib import Path

from tools.reference import api, commands, formats, options, registries

ROOT = Path(__file__).parents[2]
NOTICE = "<!-- `make reference` writes this page. Change the code or tools/reference, not this. -->"
PAGES = {
    "api.md": api.page,
    "commands.md": commands.page,
    "options.md": options.page,
    "optics.md": registries.optics,
    "models.md": registries.models,
    "attackers.md": registries.attackers,
    "methods.md": registries.methods,
    "formats.md": formats.page,
}

folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "reference"
folder.mkdir(exist_ok=True)
for name, page in PAGES.items():
    text = "\n\n".join(filter(None, [*page(), NOTICE])) + "\n"
    (folder / name).write_text(text, encoding="utf-8", newline="\n")
formatter = [sys.executable, "-m", "ruff", "format", "--quiet", "--no-cache"]
files = [folder / name for name in PAGES]
subprocess.run([*formatter, "--config", ROOT / "pyproject.toml", *files], check=True)
