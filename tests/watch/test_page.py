"""The status page, in a phone's browser whose clock stands still until a test moves it."""

import re
import signal
import socket
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import httpx
import pytest
from playwright.sync_api import expect

from veilcam.formats import Event
from veilcam.formats.watch import CameraSettings, PageSettings
from veilcam.watch.outputs._outbox import Gap, Outbox
from veilcam.watch.outputs._site import Site
from veilcam.watch.page._http import MOST_CONNECTIONS, GuardedServer
from veilcam.watch.page._server import Page

ROOMS = ["hall", "kitchen", "bedroom", "bathroom"]
KINDS = {"fall": "alarm", "presence": "activity", "stream-lost": "health", "dark": "health"}
TOKEN = "a token of enough length"
WAIT_MS = 30_000


def event(camera="bathroom", label="fall", change="start", **more):
    return Event(
        type=change, label=label, score=0.9, time=1, camera=camera, kind=KINDS[label], **more
    )


def output(name="notify 1", **state):
    usual = {"waiting": 0, "trouble": "", "last_success": datetime.now(UTC), "set_aside": []}
    return SimpleNamespace(name=name, is_log=name == "log", warning="", **usual | state)


class Home(Site):
    """A site whose main loop and cameras last ran as many seconds ago as a test says."""

    idle_s = unseen_s = 0
    checked_s = property(lambda self: time.monotonic() - self.idle_s, lambda *_: None)

    def analysed_s(self, camera):
        return None if self.unseen_s is None else time.monotonic() - self.unseen_s

    @property
    def alarms(self):
        return [found.id for found in self.outbox.open_events() if found.kind == "alarm"]


@pytest.fixture
def monitor(tmp_path):
    @contextmanager
    def start(rooms=ROOMS, state="outbox", **settings):
        with closing(Outbox(tmp_path / state, {})) as outbox:
            home = Home("home", dict.fromkeys(rooms, KINDS), outbox)
            home.workers = [output()]
            home.page = Page(PageSettings(**{"port": 0} | settings), home, lambda: home.workers)
            try:
                yield home
            finally:
                home.page.stop()

    return start


@pytest.fixture
def home(monitor):
    with monitor() as home:
        yield home


class Phone:
    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("console", lambda line: "Policy" in line.text and self.errors.append(line.text))

    def shows(self, text, where="h1"):
        """Lets the page's time run until it does."""
        began = time.monotonic()
        while text not in (found := " ".join(self.page.locator(where).all_inner_texts())):
            waited = time.monotonic() - began
            assert waited < WAIT_MS / 1000, (found, self.errors)
            self.page.clock.run_for(500)
            time.sleep(waited / 10)  # or on a busy machine, every request would time out
        return found

    def shows_now(self, text, where="h1"):
        expect(self.page.locator(where)).to_contain_text(text, timeout=WAIT_MS)

    def wake(self):
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def button(self, name):
        return self.page.get_by_role("button", name=re.compile(name))

    def middle(self, name):
        box = self.button(name).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def press(self, name):
        """Like somebody who has read the page first."""
        self.page.clock.run_for(1600)
        self.page.touchscreen.tap(*self.middle(name))


@pytest.fixture
def phone(browser):
    phones = []

    def visit(url, wrong_by=timedelta(), **options):
        screen = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "locale": "en-GB"}
        phones.append(Phone(page := browser.new_page(**screen | options)))
        page.clock.install(time=datetime.now(UTC) + wrong_by - timedelta(hours=1))
        page.clock.pause_at(datetime.now(UTC) + wrong_by)
        page.goto(url)
        phones[-1].shows_now("Live", "header .source")
        return phones[-1]

    yield visit
    for visited in phones:
        visited.page.context.close()
        assert not visited.errors


def text_of(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def fresh(home):
    return text_of(httpx.get(home.page.url + "state").json()["fresh"])


def test_alarms_are_on_the_first_screen_and_are_cleared_and_undone_across_restarts(monitor, phone):
    with monitor() as home:
        port, carer = home.page.server_address[1], phone(home.page.url)
        assert carer.page.title().startswith("No alarm. All 4 cameras work. Alerts are going out.")
        for room in ROOMS:
            home.publish(event(room))
        carer.shows("Help needed: 4 rooms")
        assert carer.page.title().startswith("Help needed")
        for room in ROOMS:
            box = carer.button(f"Clear.*{room}").bounding_box()
            assert box["y"] + box["height"] <= 740 and min(box["width"], box["height"]) >= 48
    with monitor(["renamed"], port=port) as home:
        carer.shows("No camera has this name any more.", "#alarms")
        carer.press("Clear.*bathroom")
        carer.shows_now("Cleared the alarm in bathroom.", "#message")
        assert len(home.alarms) == 3
    with monitor(["renamed"], port=port) as home:
        carer.press("Undo.*bathroom")
        carer.shows_now("The alarm in bathroom is open again.", "#message")
        assert len(home.alarms) == 4
        carer.shows_now("Opened again", "#alarms")
    with monitor(state="lost", port=port) as home:  # and with it the key
        carer.page.touchscreen.tap(*carer.middle("Clear.*hall"))
        carer.shows_now("no longer in the record", "#message")


def test_a_second_fall_is_never_dismissed_unseen(home, phone):
    home.publish(event())
    carer = phone(home.page.url)
    home.publish(second := event())
    carer.page.touchscreen.tap(*carer.middle("Clear"))  # before the page has heard of it
    carer.shows_now("Not cleared: there is a newer alarm in bathroom.", "#message")
    carer.shows_now("Again: Someone may have fallen", "#alarms")
    assert home.alarms == [second.id]

    carer.page.clock.run_for(1600)
    home.publish(third := event())
    carer.wake()
    carer.page.locator(f"form[data-key='{third.id} Clear']").wait_for()
    carer.page.touchscreen.tap(*carer.middle("Clear"))  # just after it has
    carer.shows_now("nothing was done", "#message")
    assert home.alarms == [third.id]

    carer.page.clock.run_for(1600)
    carer.button("Clear").press("Enter")
    carer.shows_now("Cleared the alarm", "#message")
    assert not home.alarms
    assert "was cleared" in carer.page.locator(":focus").inner_text()


def test_a_fall_is_calmer_once_someone_is_up_and_can_be_called_false(home, phone):
    fall = home.publish(event())
    home.publish(event(label="presence").model_copy(update={"label": "up-again"}))
    carer = phone(home.page.url)
    carer.shows("Please look in: bathroom")
    carer.press("False alarm")
    carer.shows_now("noted that it was false", "#message")
    assert home.outbox.end_of(fall.id).false_alarm and not home.alarms


def test_no_button_moves_under_a_finger_and_a_double_tap_does_one_thing(home, phone):
    home.publish(event("hall"))
    home.publish(other := event("kitchen"))
    carer = phone(home.page.url)
    finger, below = carer.middle("Clear.*hall"), carer.middle("Clear.*kitchen")
    carer.page.touchscreen.tap(*finger)
    carer.shows_now("Cleared the alarm in hall.", "#message")
    home.publish(newer := event("bedroom"))
    home.publish(event("hall", "stream-lost"))
    carer.wake()
    carer.shows_now("Cannot see: hall")
    carer.page.clock.run_for(1600)
    carer.page.touchscreen.tap(*finger)
    assert carer.middle("Clear.*kitchen") == below
    carer.press("Clear.*bedroom")  # by the time this is answered, the second tap has been too
    carer.shows_now("Cleared the alarm in bedroom.", "#message")
    assert home.alarms == [other.id] and home.outbox.history()[0].refers_to == newer.id
    carer.page.clock.fast_forward(20_000)
    assert carer.shows("kitchen", "#alarms > :first-child")


def test_silence_a_hung_loop_and_sleep_each_make_it_stale_with_its_alarm_on_show(home, phone):
    home.publish(event())
    carer = phone(home.page.url)

    def is_stale():
        body = carer.page.inner_text("body")
        assert "Someone may have fallen" in body and carer.button("Clear").is_visible()
        assert carer.page.title().startswith("Help needed: bathroom")
        assert ("Out of date" in carer.page.title()) == ("Watching" not in body)
        return "Out of date" in body

    assert not is_stale()
    carer.page.route("**/state", lambda route: None)  # never answered
    carer.page.clock.run_for(7000)
    assert is_stale()
    carer.page.unroute_all(behavior="ignoreErrors")
    carer.shows("All 4 cameras work")

    home.idle_s = 6
    carer.shows("Out of date")
    assert is_stale()
    home.idle_s = 0
    carer.shows("All 4 cameras work")

    carer.page.route("**/state", lambda route: None)
    carer.page.clock.set_system_time(datetime.now(UTC) + timedelta(hours=8))  # no timer has run
    carer.wake()
    assert is_stale()


def test_a_real_watch_with_a_lost_camera_is_frozen_and_thawed(
    watching, phone, free_port, eventually
):
    watch = watching(f"http://127.0.0.1:{free_port()}/video", "--port", 0)
    url = eventually(lambda: re.search(r"page is at (\S+)", watch.said))[1]
    carer = phone(url)
    carer.shows("Cannot see")
    assert "Watching" not in carer.shows("The camera is not answering", "#cameras")
    watch.process.send_signal(signal.SIGSTOP)
    carer.page.clock.run_for(9000)
    assert carer.page.title().startswith("Out of date")
    watch.process.send_signal(signal.SIGCONT)
    carer.shows("Cannot see")


def test_history_is_in_the_readers_days_and_hides_no_fall_and_no_gap(home, phone):
    zone, now = ZoneInfo("Asia/Kathmandu"), datetime.now(UTC)
    night = (now.astimezone(zone) - timedelta(9)).replace(hour=0, minute=0, second=0, microsecond=0)
    home.outbox.remember("outbox/since", (night - timedelta(hours=3)).timestamp())
    home.publish(old := event("hall", at=night + timedelta(minutes=10)))
    home.clear(old.id, "by a neighbour")
    home.outbox.add_gap(Gap(night - timedelta(hours=2), night - timedelta(hours=1), "crashed"))
    home.publish(event("kitchen", "dark", at=night - timedelta(minutes=30)))
    home.publish(event("kitchen", "dark", "end", at=night + timedelta(hours=6)))
    home.publish(alarm := event(at=now - timedelta(minutes=7, seconds=5)))
    for change in ["start", "end"] * 20:
        home.publish(event("hall", "presence", change))

    carer = phone(home.page.url, wrong_by=timedelta(days=-400), timezone_id=zone.key)
    assert re.search(
        rf"{alarm.at.astimezone(zone):%H:%M} \([78] min ago\)", carer.page.inner_text("#alarms")
    )
    carer.shows("Today", "#history h3")
    assert "bathroom: Someone may have fallen" in carer.page.inner_text("#history")
    carer.page.get_by_text("Other events").first.click()
    expect(carer.page.locator("#history .lines li")).to_have_count(40, timeout=WAIT_MS)
    carer.page.get_by_text("Show earlier days").click()
    carer.shows("no full record before 21:00", "#history")
    *_, after, before = carer.page.locator("#history > section").all_inner_texts()
    assert "00:10 · hall: Someone may have fallen" in after and "by a neighbour" in after
    assert "kitchen was not watched for 6 h" in after and "too dark" in after
    assert "No room was watched for 1 h" in before and "22:00 to 23:00" in before
    assert "kitchen was not watched for 30 min" in before and "not all of this day" in before
    assert carer.page.locator("#earlier").count() == 0


def test_names_stay_text_and_nothing_is_loaded_from_elsewhere(monitor, phone):
    names = ["\"'><img src=x onerror=alert(1)><b>{{7*7}}{room}", "W" * 64, "غرفة ?a=1&b#%"]
    with monitor(names) as home:
        for name in names:
            home.publish(event(name, detail="<script>alert(1)</script>"))
            home.publish(event(name, "dark"))
        carer = phone(home.page.url, color_scheme="dark")
        requested = []
        carer.page.on("request", lambda request: requested.append(request.url))
        carer.page.reload()
        carer.shows_now("Live", "header .source")
        assert carer.page.locator("#alarms h2").all_inner_texts() == names
        carer.press("Clear.*onerror")
        carer.shows_now(f"Cleared the alarm in {names[0]}.", "#message")
        assert carer.page.locator("body :is(img, video, canvas, script, b)").count() == 0
        assert carer.page.locator("[aria-live], [role=alert], [role=status]").count() == 1
        assert carer.page.evaluate("document.documentElement.scrollWidth") <= 360
        assert requested and all(url.startswith(home.page.url) for url in requested)


def test_it_works_without_script_but_claims_nothing_and_obeys_no_other_site(home, browser, web):
    home.publish(alarm := event())
    url = home.page.url

    def other_site(request):
        request.send_response(200)
        request.send_header("Content-Type", "text/html")
        request.end_headers()
        request.wfile.write(
            f'<iframe src="{url}"></iframe><form method=post action="{url}clear">'
            f"<input name=event value={alarm.id}><button>Win</button></form>".encode()
        )

    with closing(browser.new_context(java_script_enabled=False)) as context:
        page = context.new_page()
        page.goto(web(other_site))
        assert page.frames[1].get_by_role("button", name="Clear").count() == 0
        page.get_by_role("button", name="Win").click()
        page.get_by_text("Nothing was changed").wait_for()
        assert home.alarms

        page.goto(home.page.url)
        assert "snapshot" in page.inner_text("h1")
        assert not re.search(r"Watching|Working|cameras work", page.content())
        page.get_by_role("button", name="Clear").click()
        page.get_by_role("heading", name="Cleared the alarm in bathroom.").wait_for()
        assert not home.alarms and page.get_by_role("button").count() == 0


def test_nothing_is_watching_or_working_before_it_has_been_seen_to(home):
    home.unseen_s, home.workers = None, [output(last_success=None), output("log")]
    text = fresh(home)
    assert "Starting" in text and "No alert has gone out yet." in text and "Watching" not in text
    assert "Contact 1 Untried Nothing has been delivered yet." in text

    home.unseen_s, home.workers = 60, []
    text = fresh(home)
    assert "Cannot see: 4 rooms" in text and "sent to no one" in text and "Watching" not in text

    home.unseen_s, home.workers = 0, [output(trouble="no route", waiting=3), output("log")]
    text = fresh(home)
    assert "Alerts cannot reach anyone" in text and "waiting: 3" in text and "no route" in text


def test_expected_darkness_is_still_blindness_and_a_standing_complaint_shows(home):
    hours = ["00:00-12:00", "12:00-24:00"]
    home.cameras = {"hall": SimpleNamespace(settings=CameraSettings(source="-", dark_hours=hours))}
    home.workers[0].warning = "the broker refuses a topic"
    for room in ("hall", "kitchen"):
        home.publish(event(room, "dark"))
    text = fresh(home)
    assert "Cannot see: hall, kitchen" in text and text.count("expected at this hour") == 1
    assert "Warning: the broker refuses a topic." in text


def test_a_refused_alarm_is_shown_and_reaches_the_headline(opened, hook, eventually):
    hook.status = 400
    webhook = {"url": hook.url, "heartbeat_s": 0}
    with opened(webhook=webhook, page={"port": 0}, labels={"bathroom": KINDS}) as outputs:
        outputs.publish(event())
        eventually(lambda: outputs.workers[0].set_aside)

        def text():
            outputs.site.checked_s = time.monotonic()
            return fresh(outputs)

        found = eventually(lambda: re.search("Alerts cannot reach anyone.*", text()))[0]
        assert re.search(r"Webhook 1 Failing .* set aside: 1 .* may have fallen \(.*400", found)


def test_it_answers_only_to_its_own_name_or_the_token_and_only_a_post_clears(monitor):
    with monitor() as home:
        for path in ("", "state", "history"):
            assert httpx.get(home.page.url + path).status_code == 200
            assert httpx.get(home.page.url + path, headers={"Host": "a.example"}).status_code == 403
        for midnights in ("", "1", "1,nan", "1,1e99", "a,b"):
            assert httpx.get(f"{home.page.url}activity?midnights={midnights}").status_code == 400
    with monitor(token=TOKEN) as home, httpx.Client(base_url=home.page.url) as client:
        home.publish(alarm := event())
        login = ("", TOKEN)
        assert [client.get("state", auth=a).status_code for a in (None, ("", "no"))] == [401, 401]
        key = re.search(r'name="key" value="(.+?)"', client.get("", auth=login).text)[1]
        form = {"event": alarm.id, "key": key}
        assert client.post("clear", data=form).status_code == 401
        assert client.post("clear", data={"event": alarm.id}, auth=login).status_code == 403
        assert client.post("clear", data={"key": key}, auth=login).status_code == 400
        for path in ("", "clear", "done"):
            client.get(path, params=form, auth=login)
        assert home.alarms
        assert client.post("clear", data=form, auth=login).status_code == 303
        assert not home.alarms


def test_idle_and_slow_connections_take_few_threads_and_keep_nobody_out(home):
    with ExitStack() as stack:
        held = []
        for _ in range(3 * MOST_CONNECTIONS):
            held.append(stack.enter_context(socket.create_connection(home.page.server_address)))
            held[-1].sendall(
                b"POST /clear HTTP/1.0\r\nContent-Length: 99\r\n\r\n" * (len(held) % 2)
            )
        assert httpx.get(home.page.url, timeout=8).status_code == 200  # before any times out
        for connection in held[:-MOST_CONNECTIONS]:
            connection.settimeout(1)
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""


def test_the_link_is_one_that_a_phone_can_follow(monkeypatch):
    def link(**settings):
        with GuardedServer(PageSettings(port=0), {}) as server:
            server.settings = PageSettings(**settings)
            return server.link and server.link.replace(f":{server.server_address[1]}", ":PORT")

    monkeypatch.setattr(socket, "gethostname", lambda: "pi")
    assert link() is None
    assert link(host="0.0.0.0", token=TOKEN) == "http://pi.local:PORT/"
    assert link(host="fd00::7", token=TOKEN) == "http://[fd00::7]:PORT/"
    assert link(url="https://home.example/cam/", token=TOKEN) == "https://home.example/cam/"
    for url, cause in (("https://home.example", "needs a token"), ("http://a:b@c", "password")):
        with pytest.raises(ValueError, match=cause):
            PageSettings(url=url)
