"""Label tables and the recordings that they name."""

from veilcam.data._cache import (
    CachedClip,
    cache_size,
    cached,
    clear_cache,
    decoded,
    decoded_name,
    is_cached,
    media_key,
)
from veilcam.data._dataset import load_dataset
from veilcam.data._digest import data_digest, recording_digests
from veilcam.data._eviction import (
    LIMIT_VARIABLE,
    SMALLEST_DEFAULT_LIMIT,
    Tier,
    chosen_cache_limit,
    raise_cache_limit,
)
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
from veilcam.data._streamed import StreamedClip, copy_bytes, streamed, streamed_name
from veilcam.data.tables._cells import COLUMNS
from veilcam.data.tables._columns import rows_from_columns
from veilcam.data.tables._nuisance import numeric_columns
from veilcam.data.tables._table import Dataset, Row, read_table
from veilcam.data.tables._times import may_hold_times
from veilcam.data.tables._write import as_text, table_text
