"""Label tables and the recordings that they name."""

from veilcam._cache_folder import cache_folder
from veilcam.data._cache import (
    CachedClip,
    cache_size,
    cached,
    clear_cache,
    decoded,
    media_key,
)
from veilcam.data._columns import rows_from_columns
from veilcam.data._dataset import load_dataset
from veilcam.data._nuisance import numeric_columns
from veilcam.data._overview import overview
from veilcam.data._questions import (
    FREE,
    MOST_CHARACTERS,
    MOST_PEOPLE,
    QUESTIONS,
    Exchange,
    read_exchanges,
    recognised,
)
from veilcam.data._sides import (
    holds_out_cameras,
    how_to_drop_split,
    warn_of_shared_people,
    warn_of_shared_takes,
)
from veilcam.data._stills import read_stills
from veilcam.data._table import Dataset, Row, read_table
from veilcam.data._table_write import as_text, table_text

__all__ = [
    "FREE",
    "MOST_CHARACTERS",
    "MOST_PEOPLE",
    "QUESTIONS",
    "CachedClip",
    "Dataset",
    "Exchange",
    "Row",
    "as_text",
    "cache_folder",
    "cache_size",
    "cached",
    "clear_cache",
    "decoded",
    "holds_out_cameras",
    "how_to_drop_split",
    "load_dataset",
    "media_key",
    "numeric_columns",
    "overview",
    "read_exchanges",
    "read_stills",
    "read_table",
    "recognised",
    "rows_from_columns",
    "table_text",
    "warn_of_shared_people",
    "warn_of_shared_takes",
]
