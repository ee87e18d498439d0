"""Files to frames and back: video, images, folders of frames and `.npy` arrays."""

from veilcam.media._align import aligned
from veilcam.media._buckets import pair_differences
from veilcam.media._footage_output import footage_output
from veilcam.media._frame import (
    DEFAULT_FPS,
    Frame,
    MediaInfo,
    check_pixels,
    resize,
    to_grey,
    to_samples,
    to_srgb,
)
from veilcam.media._paths import (
    IMAGE_SUFFIXES,
    MEDIA_SUFFIXES,
    sidecar_path,
    visible_entries,
    warn_left_out,
)
from veilcam.media._read import TIME_SLACK_S, Throttle, fitted, probe, read_frames
from veilcam.media._sharpness import SHARPNESS_SIDE, sharpness, sharpness_of_one
from veilcam.media._steady import Steadier, steadied, steadying_gain
from veilcam.media._windows import Clip, Sample, Windower, first_window_s, nearest, sample, windows
from veilcam.media._write import write_array, write_frames
from veilcam.media.cameras._clock import StampRepair
from veilcam.media.cameras._connection import Connection, StreamError
from veilcam.media.cameras._feed import open_feed
from veilcam.media.cameras._tls import read_certificates
from veilcam.media.cameras._webcam import Webcam, list_webcams
from veilcam.media.images._folder import frame_files
from veilcam.media.images._still import is_made_by, read_stored_image
from veilcam.media.video._compact import read_compact, write_compact
from veilcam.media.video._encode import ENCODINGS
