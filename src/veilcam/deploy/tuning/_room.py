"""What the user gives `tune`: a camera's settings, its footage, and the alarms it has raised."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from veilcam.core.addresses import is_live
from veilcam.core.errors import InputError, warn
from veilcam.core.progress import console
from veilcam.data import Row, load_dataset
from veilcam.deploy._labels import HARMLESS, Meanings, meanings, plain_alarm, suggested_alarms
from veilcam.deploy._simulator import simulator
from veilcam.formats import LIVE_NETWORK, ClearedAlarm, Rule
from veilcam.formats.watch import CameraSettings, WatchSettings
from veilcam.media import IMAGE_SUFFIXES, MEDIA_SUFFIXES, Frame, probe, visible_entries
from veilcam.watch import Camera, EventDetector, LiveModel, Simulator, cleared_alarms

_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")  # which may hold labels


@dataclass
class Room:
    camera: CameraSettings
    model: LiveModel
    hours: float | None = None  # for which the camera itself is watched
    recordings: list[Sequence[Row]] = field(default_factory=list)  # each file's rows
    events: dict[str, str] = field(default_factory=dict)  # the event that a label means
    cleared: list[ClearedAlarm] = field(default_factory=list)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """Of the alarms that are on."""
        rules = EventDetector(self.model.settings, self.camera).rules
        return {name: rule for name, rule in rules.items() if rule.alarm and rule.enabled}

    def add_footage(self, data: Path, labels: Meanings | None) -> None:
        """Take labelled recordings, or else a recording or a folder of them as ordinary life."""
        known = list(EventDetector(self.model.settings, self.camera).rules)
        if files := _unlabelled(data):
            if labels:
                raise InputError(f"{data}: has no labels for --label to name. Add a labels.csv.")
            self._refuse_names_of_alarms(data, files)
            rows = [Row(line, file, str(file)) for line, file in enumerate(files, 1)]
            for file in files:
                probe(file)
            self._say_it_is_ordinary(str(data))
        else:
            dataset = load_dataset(data)
            rows, self.events = list(dataset.rows), meanings(dataset, known, labels, self.rules)
            if not (labels or self.events):
                self._refuse_folder_of_alarms(data)
            for label in sorted({str(row.label) for row in rows}):
                event = self.events.get(label)
                console.print(
                    f"{label}: is taught as {event if event in self.rules else 'no alarm'}."
                )
            for event in sorted(set(self.events.values()) - self.rules.keys()):
                warn(f"{event} is not an alarm that is on, so it is not tuned.", about=data)
        by_file = defaultdict(list)
        for row in rows:
            by_file[row.path].append(row)
        self.recordings += by_file.values()

    def add_camera(self, hours: float) -> None:
        """Take the next `hours` of the camera's own source as ordinary life."""
        self.hours = hours
        self.recordings.append([Row(1, None, "camera")])
        self._say_it_is_ordinary(self.camera.name)
        console.print("Nobody is alerted by this run, so leave `veilcam watch` running.")

    def add_cleared(self, monitor: WatchSettings) -> None:
        """A past alarm's score means something only for the network that gave it."""
        try:
            alarms = cleared_alarms(monitor)
        except InputError as error:
            if not self.recordings:
                raise
            warn("No marked alarms are used.", details=str(error))
            return
        own = [one for one in alarms if one.camera == self.camera.name and one.label in self.rules]
        checksum = self.model.settings.checksums.get(LIVE_NETWORK, "")
        self.cleared = [alarm for alarm in own if alarm.model == checksum]
        if others := sum(alarm.false_alarm for alarm in own if alarm.model != checksum):
            warn(
                f"{others} alarms that are marked as false are left out: other weights raised them."
            )

    def frames(self, row: Row) -> Iterator[Frame]:
        """Yield what the model is given of the row's file, or without one, of the camera."""
        source = str(row.path) if row.path else self.camera.source
        camera = Camera(self.camera.model_copy(update={"source": source}), self.model, self.optic)
        stop, first_s, began_s = threading.Event(), None, time.monotonic()
        for item in camera.source.frames(stop):
            passed_s = time.monotonic() - began_s
            if isinstance(item, Frame):
                first_s = item.time * is_live(source) if first_s is None else first_s
                passed_s = item.time - first_s
                yield Frame(passed_s, item.pixels)
            elif first_s is None:
                stop.set()
                raise InputError(f"{self.camera.name}: is down ({item.reason}). Check it.")
            if self.hours and not row.path and passed_s >= 3600 * self.hours:
                stop.set()

    @cached_property
    def optic(self) -> Simulator | None:
        spec = self.camera.simulate
        return simulator(spec, self.model.settings) if spec else None

    def _say_it_is_ordinary(self, name: str) -> None:
        console.print(
            f"{name}: is taken as ordinary life, free of {' and '.join(self.rules)}. "
            "Every alarm in it counts as false."
        )

    def _refuse_names_of_alarms(self, data: Path, files: Sequence[Path]) -> None:
        """Otherwise `tune falls` would count each fall as a false alarm."""
        names, parent = [data.resolve().stem, *(file.stem for file in files)], data.resolve().parent
        if plain_alarm(parent.name, self.rules):  # `falls/1.mp4`, and not `fall-monitor/monday`
            names.append(parent.name)
        for name in names:
            if suggested_alarms(name, self.rules):
                raise InputError(
                    f"{data}: has no labels, so it would count as ordinary life, but the name "
                    f"{name!r} speaks of an alarm. Name a folder that has a folder per class, such "
                    "as fall and ordinary, or rename it if it is harmless."
                )

    def _refuse_folder_of_alarms(self, data: Path) -> None:
        """The classes of `falls`, such as `forward` and `backward`, are not harmless."""
        if alarm := plain_alarm(data.resolve().stem, self.rules):
            raise InputError(
                f"{data}: its name speaks of an alarm, but all its labels would count as harmless. "
                f"Add --label {alarm}=LABEL,LABEL, or --label {HARMLESS}=LABEL if they are."
            )


def _unlabelled(data: Path) -> list[Path]:
    """Return the recording that `data` is, or the videos of a folder with no table or classes."""
    if not data.is_dir():
        return [data.resolve()] * (data.is_file() and data.suffix.lower() in MEDIA_SUFFIXES)
    entries = visible_entries(data)
    if any(entry.is_dir() or entry.suffix.lower() in _TABLES for entry in entries):
        return []
    videos = MEDIA_SUFFIXES - IMAGE_SUFFIXES
    return [entry.resolve() for entry in entries if entry.suffix.lower() in videos]
