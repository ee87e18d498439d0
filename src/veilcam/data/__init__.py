"""Label tables and the recordings that they name."""

from veilcam.data._cache import (
    CachedClip,
    cache_folder,
    cache_size,
    cached,
    clear_cache,
    decoded,
    media_key,
)
from veilcam.data._dataset import load_dataset
from veilcam.data._table import Dataset, Row, read_table

__all__ = [
    "CachedClip",
    "Dataset",
    "Row",
    "cache_folder",
    "cache_size",
    "cached",
    "clear_cache",
    "decoded",
    "load_dataset",
    "media_key",
    "read_table",
]
