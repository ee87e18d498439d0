"""Files to frames and back: video, images, folders of frames and `.npy` arrays."""

from veilcam.media._frame import Frame, MediaInfo, resize
from veilcam.media._paths import MEDIA_SUFFIXES, sidecar_path, visible_entries
from veilcam.media._read import probe, read_frames
from veilcam.media._write import write_frames

__all__ = [
    "MEDIA_SUFFIXES",
    "Frame",
    "MediaInfo",
    "probe",
    "read_frames",
    "resize",
    "sidecar_path",
    "visible_entries",
    "write_frames",
]
