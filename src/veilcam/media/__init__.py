"""Files to frames and back: video, images, folders of frames and `.npy` arrays."""

from veilcam.media._align import aligned
from veilcam.media._frame import Frame, MediaInfo, resize
from veilcam.media._image import read_image
from veilcam.media._paths import IMAGE_SUFFIXES, MEDIA_SUFFIXES, sidecar_path, visible_entries
from veilcam.media._read import TIME_SLACK_S, probe, read_frames
from veilcam.media._windows import Clip, Sample, nearest, sample, windows
from veilcam.media._write import write_frames

__all__ = [
    "IMAGE_SUFFIXES",
    "MEDIA_SUFFIXES",
    "TIME_SLACK_S",
    "Clip",
    "Frame",
    "MediaInfo",
    "Sample",
    "aligned",
    "nearest",
    "probe",
    "read_frames",
    "read_image",
    "resize",
    "sample",
    "sidecar_path",
    "visible_entries",
    "windows",
    "write_frames",
]
