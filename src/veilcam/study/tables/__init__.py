"""The tables of Liu et al., "Lens Privacy Sealing", measured on any data."""

from veilcam.study.tables._run import run_table

__all__ = ["run_table"]
