"""The status page's routes: what it shows, and what its buttons do."""

import secrets
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from veilcam.core.errors import InputError
from veilcam.formats.watch import PageSettings
from veilcam.watch import _words
from veilcam.watch.outputs._delivery import DeliveryWorker
from veilcam.watch.outputs._site import Site
from veilcam.watch.page._history import covered, days
from veilcam.watch.page._http import STATIC, GuardedServer, Reply, Request, static_routes
from veilcam.watch.page._status import Status

_KEY = "page.key"
_BY = "on the status page"
_FILES = ("status.css", "status.js", "history.js", "dom.js", "times.js")
_WEEK, _MOST_DAYS = 7, 371
_MOST_ACTIVITY = 1000
_OUTCOMES = {
    "cleared": "Cleared the alarm in {room}.",
    "superseded": "Not cleared: there is a newer alarm in {room}. Please check on them again.",
    "already-cleared": "That alarm had been cleared already.",
    "reopened": "The alarm in {room} is open again.",
    "already-open": "The alarm in {room} is open already.",
    "unknown": "Nothing was done: that alarm is no longer in the record.",
}


class Page(GuardedServer):
    def __init__(
        self, settings: PageSettings, site: Site, workers: Callable[[], list[DeliveryWorker]]
    ) -> None:
        self._site, self._workers = site, workers
        # Stored, so that the buttons of a page left open work after a restart.
        if not (key := site.outbox.recall(_KEY)):
            site.outbox.remember(_KEY, key := secrets.token_urlsafe())
        routes = {
            "GET /": self._index,
            "GET /state": self._state,
            "GET /history": self._history,
            "GET /activity": self._activity,
            "GET /done": self._done,
            "POST /clear": self._clear,
            "POST /undo": self._undo,
            **static_routes(*(STATIC / name for name in _FILES)),
        }
        super().__init__(settings, routes, key)
        self.start()

    def _index(self, request: Request) -> Reply:
        status = Status(self._site, self._workers())
        return Reply(self._render("index", status=status, mode="snapshot", **self._days(request)))

    def _state(self, _: Request) -> Reply:
        site, status = self._site, Status(self._site, self._workers())
        stale = self._render("status", status=status, mode="stale")
        fresh = stale if status.stalled else self._render("status", status=status, mode="fresh")
        notable = site.outbox.history(kinds=("alarm", "health"), limit=1)
        return Reply.json(
            {
                "now": status.now.timestamp(),
                "key": self.key,
                "revision": " ".join([str(len(site.outbox.gaps())), *(e.id for e in notable)]),
                "stale": stale,
                "fresh": fresh,
            }
        )

    def _history(self, request: Request) -> Reply:
        return Reply(self._render("history", **self._days(request)))

    def _activity(self, request: Request) -> Reply:
        end, start = _midnights(request.values.get("midnights", ""))[:2]
        events = self._site.outbox.history(start, end, limit=_MOST_ACTIVITY + 1)
        shown = [event for event in events[:_MOST_ACTIVITY] if event.kind != "alarm"]
        return Reply(self._render("activity", events=shown, cut=len(events) > _MOST_ACTIVITY))

    def _clear(self, request: Request) -> Reply:
        false_alarm = "false_alarm" in request.values
        outcome = self._site.clear(_event_id(request), _BY, false_alarm=false_alarm)
        return self._confirm(request, outcome.status, outcome.event.id if outcome.event else "")

    def _undo(self, request: Request) -> Reply:
        outcome = self._site.undo(_event_id(request), _BY)
        return self._confirm(request, outcome.status, outcome.event.id if outcome.event else "")

    def _confirm(self, request: Request, outcome: str, event_id: str) -> Reply:
        """Without script, the answer is a page with no button, so a second tap does nothing."""
        message = self._message(outcome, event_id)
        if request.values.get("as") == "json":
            return Reply.json({"outcome": outcome, "message": message})
        place = f"done?{urlencode({'outcome': outcome, 'event': event_id})}"
        return Reply(message, "text/plain", HTTPStatus.SEE_OTHER, {"Location": place})

    def _done(self, request: Request) -> Reply:
        message = self._message(request.values.get("outcome", ""), request.values.get("event", ""))
        return Reply(self._render("done", message=message))

    def _message(self, outcome: str, event_id: str) -> str:
        event = self._site.outbox.find(event_id)
        if event and event.false_alarm and outcome == "cleared":
            return f"Cleared the alarm in {event.camera}, and noted that it was false."
        return (
            _OUTCOMES.get(outcome, "").format(room=event.camera) if event else _OUTCOMES["unknown"]
        )

    def _days(self, request: Request) -> dict[str, object]:
        """The script gives the reader's midnights. Without it, the days are the monitor's."""
        if "midnights" in request.values:
            midnights = _midnights(request.values["midnights"])
        else:
            asked = request.values.get("days", "")
            count = min(max(int(asked[:4]), 1), _MOST_DAYS) if asked.isdecimal() else _WEEK
            dates = (date.today() + timedelta(1 - back) for back in range(count + 1))
            midnights = [datetime(day.year, day.month, day.day).astimezone() for day in dates]
        found = list(days(self._site, midnights))
        return {"days": found, "more_days": 0 if found[-1].is_oldest else len(found) + _WEEK}

    def _render(self, template: str, **values: object) -> str:
        return _TEMPLATES.get_template(f"{template}.html").render(
            site=self._site, key=self.key, now=datetime.now(UTC), **values
        )


def _event_id(request: Request) -> str:
    if "event" not in request.values:
        raise InputError("Nothing was changed: no alarm was named. Load the page again.")
    return request.values["event"]


def _midnights(text: str) -> list[datetime]:
    try:
        found = {datetime.fromtimestamp(float(part), UTC) for part in text.split(",")}
    except (ValueError, OverflowError, OSError):
        found = set()
    if not 2 <= len(found) <= _MOST_DAYS + 1:
        raise InputError("Give the bounds of the days in seconds since 1970, with commas between.")
    return sorted(found, reverse=True)


def _duration(span: timedelta) -> str:
    seconds = max(round(span.total_seconds()), 1)
    if seconds < 60:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join([f"{hours} h"] * bool(hours) + [f"{minutes} min"] * bool(minutes))


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    headline=_words.headline, advice=_words.advice, covered=covered, duration=_duration
)
