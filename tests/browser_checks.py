"""Checks of a report in a real browser. Its figures are set against results.json, read as JSON."""

import json
import re
from contextlib import contextmanager
from itertools import pairwise
from urllib.parse import unquote

import pytest

PHONE, SMALL_PHONE = {"width": 390, "height": 844}, {"width": 360, "height": 740}
DESKTOP, A4 = {"width": 1280, "height": 800}, {"width": 680, "height": 1000}  # inside its margins
HEADINGS = {
    "may_leave": "May leave the device",
    "must_not_leave": "Must not leave the device",
    "undecided": "Undecided, so keep on the device",
}
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
# The least WCAG contrast of any text against the backgrounds behind it, and the page's luminance.
CONTRAST = """() => {
  const rgba = colour => [...colour.match(/[\\d.]+/g).map(Number), 1].slice(0, 4);
  const behind = element => {
    if (!element) return [255, 255, 255];
    const [r, g, b, alpha] = rgba(getComputedStyle(element).backgroundColor);
    const under = alpha === 1 ? [0, 0, 0] : behind(element.parentElement);
    return [r, g, b].map((value, i) => alpha * value + (1 - alpha) * under[i]);
  };
  const luminance = colour => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => {
    const value = colour[i] / 255;
    return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0);
  let worst = [21, ""];
  for (const element of document.body.querySelectorAll("*")) {
    if (![...element.childNodes].some(node => node.nodeType === 3 && node.data.trim())) continue;
    const pair = [rgba(getComputedStyle(element).color), behind(element)].map(luminance);
    const ratio = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    if (ratio < worst[0]) worst = [ratio, element.outerHTML.slice(0, 120)];
  }
  return [...worst, luminance(behind(document.body))];
}"""
# Each cell of the tables that `selector` finds: its table, row and column, and the parts' texts.
CELLS = """([selector, parts]) => [...document.querySelectorAll(selector + " td")].map(cell => ({
  table: cell.closest(".scroll").ariaLabel,
  row: cell.parentElement.querySelector("th code").textContent,
  column: cell.dataset.column,
  ...Object.fromEntries(Object.entries(parts).map(([name, part]) =>
    [name, [...cell.querySelectorAll(part)].map(found => found.textContent)])),
}))"""


@contextmanager
def opened(browser, path):
    """The page, which may load nothing but itself and raise no complaint."""
    requests, complaints = [], []
    with browser.new_page(viewport=PHONE) as page:
        page.on("request", lambda sent: requests.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(path.as_uri())
        assert page.locator("script").count() == 0
        yield page
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []


def check_report(browser, folder):
    """Every check, on the output folder of a study or an audit."""
    stored = json.loads((folder / "results.json").read_text())
    with opened(browser, folder / "report.html") as page:
        check_first_screen(page, PHONE)
        check_answer(page, stored)
        check_figures(page, stored)
        check_run(page, stored["run"])
        check_links(page, folder)
        check_keyboard(page)
        check_print(page)
        check_screens(page)


def check_first_screen(page, viewport):
    page.set_viewport_size(viewport)
    card = page.locator("#answer .card").bounding_box()
    assert card["y"] + card["height"] <= viewport["height"]
    assert {"attacker", "limit"} <= set(page.locator("#answer dfn").all_inner_texts())
    assert not re.search("interval|surface|baseline|AUC|_only", page.inner_text("#answer"))


def check_screens(page):
    page.evaluate(UNFOLD)
    for viewport in (SMALL_PHONE, {"width": 768, "height": 1024}, DESKTOP):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    overflows = "boxes => boxes.some(box => box.scrollWidth > box.clientWidth)"
    assert not page.locator(".scroll:has(.grid)").evaluate_all(overflows)
    decoded = "Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))"
    assert all(page.evaluate(decoded))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        contrast, where, luminance = page.evaluate(CONTRAST)
        assert contrast >= 4.5, (scheme, where)
        assert (luminance < 0.05) == (scheme == "dark")
        inverted = "charts => charts.map(chart => getComputedStyle(chart).filter !== 'none')"
        charts = page.locator('img[src^="data:image/svg"]').evaluate_all(inverted)
        assert set(charts) <= {scheme == "dark"}


def check_print(page):
    """Paper is light even from a dark screen, and shows all that a fold or a scroll box holds."""
    assert page.locator("details:not([open])").count()
    page.set_viewport_size(A4)
    page.emulate_media(media="print", color_scheme="dark")
    assert page.evaluate(CONTRAST)[2] == 1
    lost = """(elements, width) => elements.filter(element =>
        !element.checkVisibility() || element.getBoundingClientRect().right > width + 1
    ).map(element => element.outerHTML.slice(0, 120))"""
    assert page.locator("main :is(td, p, dd, li, img)").evaluate_all(lost, A4["width"]) == []
    assert all(word.strip() for word in page.locator(".verdict").all_text_contents())
    page.emulate_media(media="screen", color_scheme="light")


def check_keyboard(page):
    page.keyboard.press("Tab")
    assert page.evaluate("getComputedStyle(document.activeElement).clipPath") == "none"
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.tagName") == "MAIN"
    page.keyboard.press("Tab")
    assert page.evaluate("parseFloat(getComputedStyle(document.activeElement).outlineWidth)") >= 2
    fold = page.locator("#leakage > details").first
    fold.locator("summary").press("Enter")
    assert fold.evaluate("fold => fold.open")
    levels = page.locator("h1, h2, h3, h4").evaluate_all("all => all.map(h => +h.tagName[1])")
    assert levels[0] == levels.count(1) == 1
    assert all(after <= before + 1 for before, after in pairwise(levels))
    faults = 'th:not([scope]), img:not([alt]), .scroll:not([tabindex="0"][aria-label])'
    assert page.locator(f"{faults}, table:not(.scroll > table)").count() == 0


def check_links(page, folder):
    """Every link leads somewhere, and every exported file has one."""
    links = set(page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))"))
    ids = page.locator("[id]").evaluate_all("all => all.map(element => '#' + element.id)")
    assert len(ids) == len(set(ids))
    files = [*folder.glob("tables/*"), *folder.glob("figures/*")]
    assert files
    assert set(map(unquote, links - set(ids))) == {f"{f.parent.name}/{f.name}" for f in files}


def check_run(page, run):
    shown = page.text_content("#run")
    for part in (run["version"], f"seed {run['seed']}", run["data_digest"], *run["options"]):
        assert part in shown
    assert (run["command"] or "no command") in shown


def check_answer(page, stored):
    lists = page.locator(".surface-list:has(li)").evaluate_all(
        """lists => Object.fromEntries(lists.map(list => [list.querySelector("h2").innerText,
            [...list.querySelectorAll("li")].map(item =>
                ["b", ".why"].map(part => item.querySelector(part).innerText))]))"""
    )
    shown = {key: [name for name, _ in lists.get(words, [])] for key, words in HEADINGS.items()}
    headline, leakages = page.inner_text("h1"), leakages_of(stored)
    if answer := stored.get("answer"):
        chosen = answer["recommended"]
        assert headline == (f"Use {chosen}" if chosen else "No setting is recommended")
        assert shown == {key: answer[key] for key in HEADINGS}
        leakage = leakages[answer["about"]]
        if utility := answer["quoted"]["utility"]:
            said = re.search(r" is (\S+), at worst ", page.inner_text(".plain-answer"))
            assert not said or numbers(said[1]) == near([utility["value"]], said[1])
    else:
        leakage = leakages[None]
        naming = [name for name in leakage if leakage[name]["subject"]["verdict"] == "leaks"]
        assert set(naming) <= set(shown["must_not_leave"])
        assert headline.startswith("These features identify people") == bool(naming)
        assert sorted(name for names in shown.values() for name in names) == sorted(leakage)
    assert ("Nothing may leave" in page.inner_text("#answer")) != bool(shown["may_leave"])
    for surface, reason in (item for items in lists.values() for item in items):
        leaks = leakage[surface].values()
        tests = [*leaks, *(risk for leak in leaks for risk in leak["risks"].values())]
        assert any(explains(reason, test) for test in tests) or "too little data" in reason


def check_figures(page, stored):
    leakages = leakages_of(stored)
    parts = {"figure": ".finding > .figure", "verdict": ".verdict", "reason": ".decided"}
    cells = cells_of(page, "#leakage > .scroll", leakages, parts)
    assert len(cells) == sum(len(leaks) for found in leakages.values() for leaks in found.values())
    for cell, leak in cells:
        assert numbers(cell["figure"][0]) == near([leak["value"], *leak["interval"]])
        assert cell["verdict"] == [leak["verdict"].replace("-", " ")]
        assert any(explains(cell["reason"][0], test) for test in (leak, *leak["risks"].values()))

    parts = {"scores": ".attackers dd", "named": ".named dd", "remark": ".remark"}
    for cell, leak in cells_of(page, "#leakage > details", leakages, parts):
        scores = numbers(" ".join(cell["scores"]))
        assert scores == near(sorted(leak["ladder"].values(), reverse=True))
        assert cell["remark"] or numbers(cell["named"][0]) == near([leak["value"]])

    parts = {"verdict": ".verdict", "reading": ".control small"}
    for cell, leak in cells_of(page, "#controls > details", leakages, parts):
        low, high, guessing = numbers(cell["reading"][0])
        assert [low, high, guessing] == near([*leak["shuffled"]["judged_on"], leak["baseline"]])
        assert (cell["verdict"] == ["pass"]) == (low <= guessing <= high)

    rows = page.locator(".settings-table tbody tr").all()
    for row, setting in zip(rows, stored.get("settings", []), strict=True):
        assert row.locator("th code").text_content().startswith(setting["optic"])
        leak = setting["leakage"]["sensor"]["subject"]
        figures = filter(None, [setting["utility"], leak, leak["person_only"]])
        for text, figure in zip(row.locator(".figure").all_text_contents(), figures, strict=True):
            assert numbers(text) == near([figure["value"], *figure["interval"]], text)


def leakages_of(stored):
    """By the setting's name, or by None for an audit."""
    if "leakage" in stored:
        return {None: stored["leakage"]}
    return {
        " + ".join(filter(None, [setting["optic"], setting["release"]]))
        + " (designed)" * setting["designed"]: setting["leakage"]
        for setting in stored["settings"]
    }


def cells_of(page, selector, leakages, parts):
    """Each cell that has a finding, with that finding."""
    found = []
    for cell in page.evaluate(CELLS, [selector, parts]):
        if None in leakages:
            leaks, name = leakages[None][cell["row"]], cell["column"]
        else:
            leaks = leakages[cell["row"]].get(cell["column"], {})
            name = cell["table"].split(":")[0].split()[-1]
        if leak := leaks.get("subject" if name == "identity" else f"attr_{name}"):
            found.append((cell, leak))
    return found


def explains(reason, test):
    """Whether a reason quotes a test's figure, its limit, and the interval's end that counts."""
    said, (low, high) = [float(n) for n in re.findall(r"([\d.]+)%", reason)], test["interval"]
    if "a check failed" in reason:
        return not (test.get("shuffled") or test["control"])["passed"]
    if "(limit " in reason:
        return said[:2] == near([test["value"], test["limit"]])
    end = low if test["value"] > test["limit"] else high
    return sorted(said[:3]) == near(sorted([test["value"], end, test["limit"]]))


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.?\d*", text)]


def near(figures, text="%"):
    """The figures as rounded on the page, in per cent if `text` is."""
    if "%" in text:
        return pytest.approx([100 * figure for figure in figures], abs=0.501)
    return pytest.approx(figures, abs=0.0501)
