"""Results as one offline HTML file, and as tables in the terminal."""

from veilcam.report._controls import recording_warnings
from veilcam.report._data import summarise_data
from veilcam.report._exports import EXPORT_FOLDERS, Export, write_exports, write_figure, write_table
from veilcam.report._headline import audit_headline, not_anonymous
from veilcam.report._linked_exports import linked_exports
from veilcam.report._risks import unsettled_sentence
from veilcam.report._surfaces import early_release_caveat, provenance
from veilcam.report._task import goal_of
from veilcam.report._wording import PRELIMINARY, percent, span
from veilcam.report.html._compared import write_comparison_page
from veilcam.report.html._page import write_audit_report, write_study_report
from veilcam.report.plots._intervals import IntervalPanel, interval_figure
from veilcam.report.plots._results import frontier_figure
from veilcam.report.tables._paper import EXPORTS, as_markdown
from veilcam.report.tables._results import audit_tables, study_tables
from veilcam.report.tables._table import Column, DataTable
from veilcam.report.terminal._audit import print_audit
from veilcam.report.terminal._compared import print_comparison
from veilcam.report.terminal._data import print_overview
from veilcam.report.terminal._leakage import print_leakage
from veilcam.report.terminal._live import print_live_scores
from veilcam.report.terminal._plan import print_plan
from veilcam.report.terminal._study import print_study
from veilcam.report.terminal._tuning import print_tuning
from veilcam.report.terminal._utility import print_utility
