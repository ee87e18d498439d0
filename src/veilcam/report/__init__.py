"""Results as one offline HTML file, and as tables in the terminal."""

from veilcam.report._data import summarise_data
from veilcam.report._data_terminal import print_overview
from veilcam.report._html import write_audit_report, write_study_report
from veilcam.report._live_terminal import print_live_scores
from veilcam.report._preview import Preview
from veilcam.report._tables import EXPORTS, as_markdown
from veilcam.report._terminal import print_leakage, print_study, print_utility

__all__ = [
    "EXPORTS",
    "Preview",
    "as_markdown",
    "print_leakage",
    "print_live_scores",
    "print_overview",
    "print_study",
    "print_utility",
    "summarise_data",
    "write_audit_report",
    "write_study_report",
]
