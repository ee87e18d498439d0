"""Label tables and the recordings that they name."""

from veilcam.data._dataset import load_dataset
from veilcam.data._table import Dataset, Row, read_table

__all__ = ["Dataset", "Row", "load_dataset", "read_table"]
