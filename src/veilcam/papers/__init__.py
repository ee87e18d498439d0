"""The tables of Liu et al., "Lens Privacy Sealing", measured on any data."""

from veilcam.papers._run import run_table
