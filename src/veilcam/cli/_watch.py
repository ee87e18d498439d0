"""The command that watches cameras."""

import logging
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from io import TextIOWrapper
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

import veilcam
from veilcam.cli._arguments import Json, pairs
from veilcam.cli._flags import with_flags
from veilcam.core.errors import InputError
from veilcam.formats import Event, Scores
from veilcam.formats.watch import WATCH_FIELDS, PageSettings

_SINCE_1970_FROM_S = 1e9

# Tables have no flag, apart from two keys of `page` and two of `events`.
_PAGE_FIELDS = {name: PageSettings.model_fields[name] for name in ("host", "port")}
_FLAGS = {
    "no_movement" if name == "no_movement_minutes" else name: field
    for name, field in (WATCH_FIELDS | _PAGE_FIELDS).items()
    if name not in ("camera", "events", "page")
}


@with_flags(_FLAGS)
def watch(
    context: Context,
    source: Annotated[
        str | None,
        Argument(
            help="webcam, webcam:1, rtsp://..., http://..., a video, - for single-pixel readings, "
            "or a TOML file of cameras. Only --guide needs none."
        ),
    ] = None,
    as_json: Json = False,
    threshold: Annotated[
        list[str] | None, Option(metavar="EVENT=SCORE", help="Such as fall=0.9. Repeatable.")
    ] = None,
    enable: Annotated[
        list[str] | None, Option(metavar="EVENT", help="Switch on, such as fight. Repeatable.")
    ] = None,
    disable: Annotated[
        list[str] | None, Option(metavar="EVENT", help="Switch an event off. Repeatable.")
    ] = None,
    set_up: Annotated[
        bool, Option("--set-up", help="Record how blurred the image is with film on, and exit.")
    ] = False,
    test_alert: Annotated[
        bool, Option("--test-alert", help="Send a test event to every output, and exit.")
    ] = False,
    guide: Annotated[
        bool, Option("--guide", help="Set a camera up step by step, and write its settings file.")
    ] = False,
    **options: Any,
) -> None:
    """Raise alerts from a covered camera. No image is stored or sent."""
    if context.args:  # the parser's own complaint would quote an address, with its password
        raise InputError("Name one source. Several cameras go in a TOML file.")
    options["no_movement_minutes"] = options.pop("no_movement", None)
    if page := {name: options.pop(name) for name in _PAGE_FIELDS if name in options}:
        options["page"] = page
    if events := _events(pairs("--threshold", threshold), enable or [], disable or []):
        options["events"] = events
    with _as_a_service():
        if guide:
            if set_up or test_alert:
                raise InputError("--guide does what --set-up and --test-alert do. Leave those out.")
            veilcam.guide_watch(source, **options)
            return
        if source is None:
            raise InputError("Name a source, such as webcam, or set one up with --guide.")
        if set_up:
            for camera, sharpness in veilcam.set_up_watch(source, **options).items():
                print(f"{camera}: its sharpness is {sharpness:.2f}.", file=sys.stderr)
        if test_alert:
            _test(source, options, as_json)
        if not (set_up or test_alert):
            with closing(veilcam.run_watch(source, **options)) as news:
                _print_all(news, as_json)


def _events(
    thresholds: Mapping[str, str], enable: list[str], disable: list[str]
) -> dict[str, dict[str, object]]:
    if both := set(enable) & set(disable):
        raise InputError(f"--enable and --disable both name {min(both)}. Leave one out.")
    events = {label: dict[str, object](threshold=score) for label, score in thresholds.items()}
    for label in enable + disable:
        events.setdefault(label, {})["enabled"] = label in enable
    return events


def _print_all(news: Iterator[Event | Scores], as_json: bool) -> None:
    """A full disk under stdout must not silence the other outputs."""
    trouble = None
    for item in news:
        try:
            _print(item, as_json)
        except BrokenPipeError:
            raise
        except OSError as error:
            if not trouble:
                logging.getLogger("veilcam.watch").error(f"Events cannot be printed ({error}).")
            trouble = error
    if trouble:
        raise trouble


def _test(source: str, options: dict[str, Any], as_json: bool) -> None:
    event, troubles = veilcam.send_test_alert(source, **options)
    _print(event, as_json)
    for output, trouble in troubles.items():
        print(f"{output}: {f'failed: {trouble}' if trouble else 'delivered'}.", file=sys.stderr)
    if not troubles:
        print("No output is set up, so nobody would be told. Add --notify.", file=sys.stderr)
    if any(troubles.values()):
        raise Exit(1)


def _print(item: Event | Scores, as_json: bool) -> None:
    if as_json:
        print(item.model_dump_json(), flush=True)
        return
    when = f"{item.time:.1f} s"
    if _SINCE_1970_FROM_S < item.time < 100 * _SINCE_1970_FROM_S:
        when = f"{datetime.fromtimestamp(item.time):%Y-%m-%d %H:%M:%S}"
    if item.type == "scores":
        what = " ".join(f"{label}={score:.2f}" for label, score in item.scores.items())
    else:
        what = f"{item.label}\t{item.type}\t{item.score:.2f}\t{item.detail}".rstrip()
    print(f"{when}\t{item.camera}\t{what}", flush=True)


@contextmanager
def _as_a_service() -> Iterator[None]:
    """Messages go to stderr, and SIGTERM ends it as Ctrl+C does: cleanly."""
    logger, handler = logging.getLogger("veilcam.watch"), logging.StreamHandler()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)
        logger.removeHandler(handler)
