"""One Apprise address. Apprise takes 25 MB, so only a `watch` with such an address imports this."""

import logging
import re
import threading
import unicodedata
from typing import Any

import requests
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType

from veilcam.core.errors import InputError
from veilcam.watch.outputs._delivery import Refused, RetryLater
from veilcam.watch.outputs._webhook import retry_after_s
from veilcam.watch.outputs.notify._messages import Message

_TYPES = {
    "alarm": NotifyType.FAILURE,
    "test": NotifyType.INFO,
    "reminder": NotifyType.WARNING,
    "problem": NotifyType.WARNING,
    "relief": NotifyType.SUCCESS,
}
_PRIORITY = re.compile(r"(?<=[?&])priority=[^&]*&?", re.IGNORECASE)
_PERMANENT = (400, 401, 402, 403, 404, 405, 410, 413, 415, 422)
_HIGH = ("high", "urgent")
# These show text as it is. Chat services find markup even in what Apprise sends as plain text.
_VERBATIM = {"ntfy", "Pushover", "Gotify", "JSON", "Form", "XML", "E-Mail"}
_MARKUP = re.compile(r"[*~`|\[\]<>\\]|(?<![^\W_])_|_(?![^\W_])|^[#-]|&(?=#?\w+;)|:(?=[\w+-]+:\B)")
_MENTION = re.compile(r"@(?=\S)|<(?=[!#])")
_TO_FULL_WIDTH = 0xFEE0


class _Call(threading.local):
    """What this thread's call of Apprise has met. Apprise itself returns only yes or no."""

    active = False
    outcome: requests.Response | Exception | None = None


_call = _Call()
_send = requests.Session.send


def _send_and_record(session: requests.Session, request: Any, **options: Any) -> requests.Response:
    """Plugins take no session or hook. Any request but ours, in any thread, passes untouched."""
    if not _call.active:
        return _send(session, request, **options)
    try:
        _call.outcome = reply = _send(session, request, **options)
    except requests.RequestException as error:
        _call.outcome = error
        raise
    if reply.status_code == requests.codes.too_many_requests:
        raise requests.HTTPError  # or some plugins would wait, and try again by themselves
    return reply


requests.Session.send = _send_and_record  # type: ignore[method-assign,assignment]
for _logger in ("apprise", "urllib3.connectionpool"):  # both quote tokens and topics
    logging.getLogger(_logger).addFilter(lambda _record: not _call.active)


class Service:
    def __init__(self, url: str, name: str) -> None:
        """A priority in `url` is that of alarms; without one they get the service's high one."""
        self._lesser = _plugin(_PRIORITY.sub("", url).rstrip("?&"), name)
        choices: Any = self._lesser.template_args.get("priority", {}).get("values", ())
        names: Any = choices.values() if isinstance(choices, dict) else choices
        high = next((one for one in _HIGH if one in names), None)
        if high and not _PRIORITY.search(url):
            url += f"{'&' if '?' in url else '?'}priority={high}"
        self._urgent = _plugin(url, name)

    def tell(self, message: Message, home: str, link: str | None) -> None:
        """Make one attempt, and raise as `Output.send` does."""
        plugin = self._urgent if message.urgency in ("alarm", "test") else self._lesser
        body = _inert(message.text, plugin) + (f"\n{link}" if link else "")
        _call.active, _call.outcome = True, None
        try:
            # The plugin's own method, since Apprise's adds threads, retries and escape sequences.
            taken = plugin.notify(
                body=body,
                title=_inert(message.title(home), plugin),
                notify_type=_TYPES[message.urgency],
                body_format=NotifyFormat.TEXT,
            )
        except Exception as error:  # a plugin's fault must not end the deliveries
            raise OSError(f"Apprise failed ({type(error).__name__})") from None
        finally:
            _call.active = False
        if not taken:
            _raise_for(_call.outcome)


def _raise_for(outcome: requests.Response | Exception | None) -> None:
    """The texts of these errors would quote the address."""
    if isinstance(outcome, requests.Response) and outcome.status_code >= 300:
        answer = f"it answered {outcome.status_code}"
        if seconds := retry_after_s(outcome.headers):
            raise RetryLater(answer, seconds)
        raise Refused(answer) if outcome.status_code in _PERMANENT else OSError(answer)
    if isinstance(outcome, requests.exceptions.SSLError):
        raise OSError("no verified TLS connection can be made")
    if isinstance(outcome, requests.RequestException):
        raise OSError("it cannot be reached")
    raise OSError("the service did not take the message")


def _plugin(url: str, name: str) -> NotifyBase:
    # Without a storage path Apprise writes nothing. Its icons would be fetched from GitHub.
    asset = AppriseAsset(
        app_id="veilcam",
        app_desc="veilcam",
        image_url_mask="",
        image_url_logo="",
        http_redirects=False,  # a login page would answer 200
    )
    _call.active = True
    try:
        plugin = Apprise.instantiate(url, asset=asset)
    except Exception:  # it guards a plugin's constructor, but not its parser
        plugin = None
    finally:
        _call.active = False
    if plugin is None or (plugin.service_name == "ntfy" and not vars(plugin)["topics"]):
        raise InputError(
            f"{name}: Apprise cannot use this address. Give one such as ntfys://ntfy.sh/TOPIC, "
            "or use webhook for a plain http:// or https:// one."
        )
    vars(plugin)["throttle"] = lambda *_, **__: None  # it would sleep before an alarm
    return plugin


def _inert(text: str, plugin: NotifyBase) -> str:
    """Return one line in which no name acts as markup or as a mention."""
    text = "".join(" " if unicodedata.category(one) in ("Cc", "Zl", "Zp") else one for one in text)
    if plugin.service_name not in _VERBATIM:
        text = _MARKUP.sub(lambda mark: chr(ord(mark[0]) + _TO_FULL_WIDTH), text)
    return _MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
