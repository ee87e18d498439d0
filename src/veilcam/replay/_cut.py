"""A recording of the joined video to a folder of labelled clips."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path

from veilcam.core.errors import InputError, printable, warn
from veilcam.core.progress import track
from veilcam.formats import CutClip, LeftOut, ReplayCut, ReplayManifest
from veilcam.media import probe, read_frames, write_frames
from veilcam.outputs import Output, not_newer_than
from veilcam.replay._labels import write_labels
from veilcam.replay._spans import Spans

_REPORT, _TABLE, _CLIPS = "replay.json", "labels.csv", "clips"
_METERING_SIDE_PX = 32
_NAMED_IN_WARNING = 5


def cut_recording(recording: str | Path, manifest: str | Path, *, out: str | Path) -> ReplayCut:
    """Cut a recording of a video from `join_clips` into the data set `out`.

    A clip is cut only between both of its own marks. It is left out, with a warning, if either
    cannot be read, if it lost over half of its frames, or if the player paused in it. Of a clip
    that was played twice, the take with more frames is kept. Where the camera repeats frames at a
    cut, a clip may lose a few frames, or keep a faint trace of the mark.

    Clips keep the recording's whole view and frame times, as 8-bit H.264 at CRF 8. In `labels.csv`,
    `path`, `start` and `end` become `source_path`, `source_start` and `source_end`, and rows that
    shared a file share a `group`. Cuts are never merged, so give each recording its own folder.

    Args:
        recording: What the camera recorded while the joined video was played.
        manifest: The .json file that `join_clips` wrote beside that video.
        out: A new or empty folder, or an earlier run's. It gets the clips and a `labels.csv`.

    Returns:
        The clips that were cut, and the reason for each that was left out, such as an unread mark.
    """
    recording, manifest, out = Path(recording), Path(manifest), Path(out)
    shown = _load_manifest(manifest)
    info = probe(recording)
    earlier = partial(_earlier_files, out)
    output = Output.folder(out, "replay cut", inputs=[recording, manifest], recognise=earlier)

    small = read_frames(recording, longest_side=_METERING_SIDE_PX)
    spans = Spans(track(small, "Finding marks", info.frames), shown)
    if not spans.numbers_read:
        raise InputError(
            f"{recording}: shows no mark of {shown.video}. Check that {manifest} belongs to the "
            "video that was played, or record again in a darker room, at 10 fps or more."
        )
    if not spans.frames:
        first = min(*spans.numbers_read, len(shown.clips) - 1)
        raise InputError(
            f"{recording}: holds no whole clip of {shown.video} (row {shown.clips[first].row}: "
            f"{spans.why_not(first)}). Record again, from before the video starts until it ends."
        )

    left_out = [
        LeftOut(row=clip.row, source=clip.source, reason=spans.why_not(number))
        for number, clip in enumerate(shown.clips)
        if number not in spans.frames
    ]
    cells = {clip.row: clip.cells for clip in shown.clips}
    with output.writing() as draft:
        cut = ReplayCut(
            recording=printable(recording.name),
            clips=sorted(
                _write_clips(recording, info.fps, spans, shown, draft), key=attrgetter("row")
            ),
            left_out=sorted(left_out, key=attrgetter("row")),
        )
        rows = [{"path": clip.path, **cells[clip.row]} for clip in cut.clips]
        write_labels(draft / _TABLE, rows, shown.delimiter)
        cut.save(draft / _REPORT)
    if cut.left_out:
        named = "".join(
            f"\n  row {clip.row}, {clip.source}: {clip.reason}"
            for clip in cut.left_out[:_NAMED_IN_WARNING]
        )
        warn(
            f"{len(cut.left_out)} of {len(shown.clips)} clips are left out;",
            about=recording,
            details=f"{out / _REPORT} lists them all.{named}",
        )
    return cut


def _load_manifest(path: Path) -> ReplayManifest:
    if path.suffix.lower() != ".json":
        raise InputError(f"{path}: is not a manifest. Name the .json beside the joined video.")
    return ReplayManifest.load(path)


def _write_clips(
    recording: Path, fps: float, spans: Spans, shown: ReplayManifest, folder: Path
) -> Iterator[CutClip]:
    # One pass, counting frames: a seek would have to trust the recording's timestamps.
    frames = read_frames(recording)
    passed = 0
    in_order = sorted(spans.frames.items(), key=lambda item: item[1].start)
    for number, span in track(in_order, "Cutting", len(in_order)):
        row = shown.clips[number].row
        path = f"{_CLIPS}/{row:06d}.mp4"
        write_frames(
            folder / path, islice(frames, span.start - passed, span.stop - passed), fps=fps
        )
        passed = span.stop
        yield CutClip(row=row, path=path, start=spans.times[span.start], end=spans.times[span.stop])


def _earlier_files(folder: Path) -> list[str]:
    clips = ReplayCut.load(folder / _REPORT).clips
    return not_newer_than(folder / _REPORT, [_TABLE, *(clip.path for clip in clips)])
