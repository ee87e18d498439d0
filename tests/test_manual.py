"""The manual's links, the commands and code that it names, and its examples."""

import json
import os
import re
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.main import get_command

from veilcam.cli._main import app

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# Flags are made when the command line is imported, so a plugin needs a process of its own.
WITH_TWO_ATTACKERS = """
from veilcam.audit import _plan
from veilcam.cli import main

two = {name: _plan.attacker_suite(False)[name] for name in ("lookup", "median")}
_plan.attacker_suite = lambda _: two
main()
"""


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"(?<!\\)\]\(([^):#]*)#?([^):]*)\)", prose(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {name}#{anchor}")
    assert not broken


def test_every_page_that_the_code_names_exists():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("contrib/*"), ROOT / "requirements-watch.txt"]
    named = {
        name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))
    }
    assert {name for name in named if not (ROOT / name).exists()} == set()


def flags_of(command):
    own = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    below = map(flags_of, getattr(command, "commands", {}).values())
    return own.union(["--help"], *below)


def unknown_in(text, root):
    """The commands and flags that the text shows, but the program lacks."""
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]
    lines = [
        line
        for language, block in FENCED.findall(text)
        if language in ("sh", "bash", "console", "text", "yaml", "")
        for line in block.replace("\\\n", " ").splitlines()
    ] + re.findall(r"^ {4,}(\S.*)", FENCED.sub("", text), re.M)
    called = r"(?:^ *|bin/|[$|;&:] +)veilcam +(.+?)(?= [#|;&>]|$)"
    calls = [call for line in lines + spans for call in re.findall(called, line)]
    # In a sentence, the program's name may be left out, and so may the command's.
    calls += [span for span in spans if re.match(rf"({'|'.join(root.commands)}) |--\w", span)]
    for call in calls:
        command, words = root, call.split()
        while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][\w-]*", words[0]):
            if (name := words.pop(0)) not in command.commands:
                yield name
            command = command.commands.get(name, root)
        yield from set(re.findall(r"(?<!\S)--\w[\w-]*", " ".join(words))) - flags_of(command)


def test_every_command_and_option_that_is_shown_exists():
    root = get_command(app)
    wrong = (
        "`veilcam stdy`, `demo --optic`, `--sed 1`\n```sh\nveilcam replay cut \\\n --seed 1\n```"
    )
    assert set(unknown_in(wrong, root)) == {"stdy", "--optic", "--sed", "--seed"}
    unknown = [
        f"{page.relative_to(ROOT)}: {name}"
        for page in MANUAL
        for name in unknown_in(page.read_text("utf-8"), root)
    ]
    assert not unknown


def test_the_reference_is_that_of_the_code(tmp_path):
    # In a process of its own, since other tests register optics and models.
    narrow = os.environ | {"COLUMNS": "40"}
    command = [sys.executable, "-m", "tools.reference", tmp_path]
    subprocess.run(command, cwd=ROOT, env=narrow, check=True)
    written, kept = (
        {page.name: page.read_text("utf-8") for page in folder.iterdir()}
        for folder in (tmp_path, ROOT / "docs/reference")
    )
    stale = [name for name in written | kept if written.get(name) != kept.get(name)]
    assert not stale, "run `make reference`"


def test_the_built_site_is_searched_from_disk_and_loads_nothing(browser, tmp_path):
    # `make docs` judges the links.
    build = [sys.executable, "-m", "mkdocs", "build", "--no-strict", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    requests = []
    with browser.new_page() as page:
        page.on("request", lambda sent: requests.append(sent.url))
        page.goto((tmp_path / "glossary.html").as_uri())
        page.get_by_role("textbox", name="Search").press_sequentially("linkability")
        page.locator('.md-search-result a[href*="guide/verdicts.html"]').first.wait_for()
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []


def test_the_plugin_in_the_guide_for_contributors_works(tmp_path):
    blocks = FENCED.findall((ROOT / "CONTRIBUTING.md").read_text("utf-8"))
    for source in (block for language, block in blocks if language == "python"):
        (tmp_path / source.split()[1]).write_text(source)  # its first line names its file
    [project] = (tomllib.loads(block) for language, block in blocks if language == "toml")
    (installed := tmp_path / "plugin-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n{name} = {target}\n"
            for group, points in project["project"]["entry-points"].items()
            for name, target in points.items()
        )
    )
    random, lines = np.random.default_rng(0), ["path,label,subject,group"]
    colours = {"red": (204, 51, 51), "blue": (51, 51, 204)}
    for person, label, take in product("abcd", colours, "12"):
        name = f"{person}-{label}-{take}"
        pixels = random.integers(-20, 21, (12, 16, 3)) + colours[label]
        Image.fromarray(np.uint8(pixels)).save(tmp_path / f"{name}.png")
        lines.append(f"{name}.png,{label},{person},{name}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))

    [shown] = (block.split()[1:] for _, block in blocks if block.startswith("veilcam "))
    brief = ["--steps=30", "--folds=2", "--workers=1", "--no-pretrained"]
    subprocess.run(
        [sys.executable, "-c", WITH_TWO_ATTACKERS, *shown, *brief], cwd=tmp_path, check=True
    )
    [setting] = json.loads((tmp_path / "out/results.json").read_text())["settings"]
    assert (setting["optic"], setting["utility"]["value"]) == ("ghost:offset=0.2", 1)
    assert "median" in setting["leakage"]["colour"]["subject"]["ladder"]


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
