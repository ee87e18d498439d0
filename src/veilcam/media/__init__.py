"""Files to frames and back: video, images, folders of frames and `.npy` arrays."""

from veilcam.media._align import aligned
from veilcam.media._buckets import pair_differences
from veilcam.media._camera import Feed, StreamError, is_live, open_feed
from veilcam.media._frame import DEFAULT_FPS, Frame, MediaInfo, resize, to_grey, to_srgb
from veilcam.media._frame_files import frame_files
from veilcam.media._image import StoredImage, read_image, read_stored_image
from veilcam.media._paths import IMAGE_SUFFIXES, MEDIA_SUFFIXES, sidecar_path, visible_entries
from veilcam.media._read import TIME_SLACK_S, Throttle, probe, read_frames
from veilcam.media._sharpness import SHARPNESS_SIDE, sharpness
from veilcam.media._steady import Steadier, steadied
from veilcam.media._windows import Clip, Sample, Windower, first_window_s, nearest, sample, windows
from veilcam.media._write import write_frames

__all__ = [
    "DEFAULT_FPS",
    "IMAGE_SUFFIXES",
    "MEDIA_SUFFIXES",
    "SHARPNESS_SIDE",
    "TIME_SLACK_S",
    "Clip",
    "Feed",
    "Frame",
    "MediaInfo",
    "Sample",
    "Steadier",
    "StoredImage",
    "StreamError",
    "Throttle",
    "Windower",
    "aligned",
    "first_window_s",
    "frame_files",
    "is_live",
    "nearest",
    "open_feed",
    "pair_differences",
    "probe",
    "read_frames",
    "read_image",
    "read_stored_image",
    "resize",
    "sample",
    "sharpness",
    "sidecar_path",
    "steadied",
    "to_grey",
    "to_srgb",
    "visible_entries",
    "windows",
    "write_frames",
]
