"""The manual's links, the code that it names, and its examples."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


def test_the_map_of_the_papers_names_code_that_exists():
    rows = re.findall(r"^\|[^|]+\| (`[^|]+)\|", (ROOT / "docs/papers.md").read_text("utf-8"), re.M)
    assert len(rows) > 30
    for names in (re.findall(r"`(.+?)`", row) for row in rows):
        folder = Path()
        for name in names:
            path = folder / name if name.startswith("_") else Path(name)
            assert (ROOT / "src/veilcam" / path).exists()
            folder = path.parent


@pytest.mark.slow
@pytest.mark.parametrize(
    ("user", "said"),
    [("engineer", "of 6 falls"), ("reviewer", "10%), leaks")],
)
def test_the_examples_run(user, said, tmp_path):
    command = [sys.executable, ROOT / "examples" / f"{user}.py"]
    assert said in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
