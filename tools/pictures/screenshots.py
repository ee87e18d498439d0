"""The report and the status page, as Chromium shows them."""

import shutil
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from playwright.sync_api import sync_playwright

from tools.pictures import study
from tools.pictures.saving import save_png
from veilcam.formats import Event
from veilcam.formats.watch import PageSettings
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._site import Site
from veilcam.watch.page._server import Page

ROOMS = ["hall", "kitchen", "bathroom"]
KINDS = {"fall": "alarm", "presence": "activity", "dark": "health"}
EVENTS = [("bathroom", "presence", 6), ("bathroom", "fall", 2)]  # and so many minutes ago


@contextmanager
def opened(url, width, height):
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("The screenshots need chromium on the path.")
    quiet = [f"--disable-{name}" for name in ("background-networking", "component-update", "sync")]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        screen = {"width": width, "height": height}
        page = browser.new_page(viewport=screen, locale="en-GB")
        page.goto(url)
        yield page


def report(folder, target):
    with opened((study.film_alone(folder) / "report.html").as_uri(), 1100, 1000) as page:
        menu = page.locator("nav").bounding_box()
        top = {"x": 0, "y": 0, "width": 1100, "height": menu["y"] + menu["height"] + 12}
        save_png(page.screenshot(clip=top), target)


class StagedSite(Site):
    """It has no cameras, and says that each was analysed just now."""

    def analysed_s(self, camera):
        return time.monotonic()


def status_page(_, target):
    now = datetime.now(UTC)
    phone = SimpleNamespace(
        name="notify",
        is_log=False,
        warning="",
        trouble="",
        waiting=0,
        set_aside=[],
        last_success=now,
    )
    with TemporaryDirectory() as state, closing(Outbox(Path(state, "outbox"), {})) as outbox:
        site = StagedSite("home", dict.fromkeys(ROOMS, KINDS), outbox)
        for camera, label, minutes in EVENTS:
            at = now - timedelta(minutes=minutes)
            stated = {"camera": camera, "label": label, "kind": KINDS[label], "at": at}
            site.publish(Event(type="start", score=0.97, time=at.timestamp(), **stated))
        server = Page(PageSettings(port=0), site, lambda: [phone])
        try:
            site.checked_s = time.monotonic() + 600  # since no main loop renews it
            with opened(server.url, 390, 625) as page:
                page.locator("header .source", has_text="Live").wait_for()
                save_png(page.screenshot(), target)
        finally:
            server.stop()
