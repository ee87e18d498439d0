"""Stored results as objects, frames and figures, and several studies side by side."""

from veilcam.results._audit import FeatureAuditResults
from veilcam.results._compare import compare_results
from veilcam.results._load import load_results
from veilcam.results._paired import difference, is_paired
from veilcam.results._predictions import write_predictions
from veilcam.results._study import StudyResults
from veilcam.results._table import TableResults
from veilcam.results.comparing._results import ComparisonResults
