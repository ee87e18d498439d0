"""The command that watches cameras."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

import veilcam
from veilcam.cli._arguments import Json, LiveFolder, SimulatedOptic, given, pairs
from veilcam.core.errors import InputError

if TYPE_CHECKING:
    from veilcam.formats import Event, Scores

_SINCE_1970_FROM_S = 1e9


def watch(
    context: Context,
    source: Annotated[
        str,
        Argument(
            help="webcam, webcam:1, rtsp://..., http://..., a video, - for single-pixel readings, "
            "or a TOML file of cameras."
        ),
    ],
    model: LiveFolder = None,
    simulate: SimulatedOptic = None,
    as_json: Json = False,
    webhook: Annotated[
        list[str] | None, Option(metavar="URL", help="Gets each event as a POST. Repeat it.")
    ] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="mqtt://HOST or mqtts://HOST.")] = None,
    log: Annotated[Path | None, Option(metavar="DIR", help="Gets a log for each day.")] = None,
    port: Annotated[int | None, Option(help="Of the status page. [default: 8321]")] = None,
    ignore: Annotated[
        list[str] | None,
        Option(metavar="L,T,R,B", help="A zone without alarms, such as 0,0.5,0.4,1. Repeat it."),
    ] = None,
    no_movement: Annotated[
        float | None, Option(metavar="MINUTES", help="Raise an alarm after so long a stillness.")
    ] = None,
    threshold: Annotated[
        list[str] | None, Option(metavar="EVENT=SCORE", help="Such as fall=0.9. Repeat it.")
    ] = None,
    scores: Annotated[
        bool, Option("--scores", help="Also give out scores, which tell more about people.")
    ] = False,
    policy: Annotated[
        bool, Option("--policy", help="Give out activities only through the model's output policy.")
    ] = False,
    name: Annotated[str | None, Option(help="Names its topics and its state.")] = None,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Keeps open alarms and undelivered events.")
    ] = None,
    set_up: Annotated[
        bool, Option("--set-up", help="Record how blurred the picture is with film on, and exit.")
    ] = False,
    test_alert: Annotated[
        bool, Option("--test-alert", help="Send a test event to every output, and exit.")
    ] = False,
) -> None:
    """Raise alerts from a covered camera. No picture is stored or sent."""
    if context.args:  # the parser's own complaint would quote an address, with its password
        raise InputError("Name one source. Several cameras go in a TOML file.")
    options = given(
        model=model,
        simulate=simulate,
        webhook=webhook and [{"url": url} for url in webhook],
        mqtt=mqtt and {"url": mqtt},
        log=log,
        page=None if port is None else {"port": port},
        ignore=ignore and [zone.split(",") for zone in ignore],
        no_movement_minutes=no_movement,
        events={one: {"threshold": at} for one, at in pairs("--threshold", threshold).items()}
        or None,
        scores=scores or None,
        policy=policy or None,
        name=name,
        state=state,
    )
    with _as_a_service():
        if set_up:
            for camera, sharpness in veilcam.set_up_watch(source, **options).items():
                print(f"{camera}: its sharpness is {sharpness:.2f}.", file=sys.stderr)
        if test_alert:
            _test(source, options, as_json)
        if not (set_up or test_alert):
            with closing(veilcam.run_watch(source, **options)) as news:
                _print_all(news, as_json)


def _print_all(news: Iterator["Event | Scores"], as_json: bool) -> None:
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
        print("No webhook, broker or log is set up, so it went nowhere else.", file=sys.stderr)
    if any(troubles.values()):
        raise Exit(1)


def _print(item: "Event | Scores", as_json: bool) -> None:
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
