"""The error rates of linking, as biometrics reports them. Intervals count people."""

from collections.abc import Sequence

import numpy as np

from veilcam.audit._intervals import Tally
from veilcam.audit.risks._pairs import CROSS_FITTED_WORTH, Comparison
from veilcam.formats import Estimate

Curve = list[tuple[float, float]]

_EVEN_RATES = np.linspace(0, 1, 51).round(9)
_LOG_RATES = np.logspace(-4, 0, 41).round(9)
_RATES = np.union1d(_EVEN_RATES, _LOG_RATES)
_BIN_EDGES = np.union1d(_EVEN_RATES[::5], _LOG_RATES[10:30:5])
_REPORTED_RATES = (0.01, 0.001)
_FALSE_MATCHES_TO_SHOW = 10  # fewer do not fix a threshold


class ErrorRates:
    """False non-match rates (FNMR) against false match rates (FMR).

    Each comparison has thresholds of its own, since comparators' scores differ in scale.
    """

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self._missed = np.vstack([part.non_match_rates(_RATES) for part in comparisons])
        self._non_mated = sum(part.non_mated_count for part in comparisons)
        self._worth = CROSS_FITTED_WORTH if len(comparisons) > 1 else 1.0

    def figures(self) -> dict[str, Estimate]:
        at_rates = {
            f"FNMR at an FMR of {100 * rate:g}%": self._mean(self._at(np.array([rate]))[:, 0])
            for rate in _REPORTED_RATES
            if rate * self._non_mated >= _FALSE_MATCHES_TO_SHOW
        }
        return {"equal error rate": self.equal_error_rate(), **at_rates, "D-sys": self.d_sys()}

    def equal_error_rate(self) -> Estimate:
        """Where the FNMR, and each end of its interval, meets the FMR."""
        band = np.array([(rate.value, *rate.interval) for rate in map(self._mean, self._missed.T)])
        value, low, high = (float(np.interp(0, _RATES - line, _RATES)) for line in band.T)
        return Estimate(value=value, interval=(low, high))

    def d_sys(self) -> Estimate:
        """The global linkability of Gomez-Barrero et al. (2018), with equal priors.

        For densities m and n of mated and non-mated scores, it is the integral of
        (m - n) m / (m + n) where m > n. A histogram's noise would count as linkability, so the
        second factor and the region come from the other people's pairs.
        """
        matched = 1 - self._at(_BIN_EDGES)
        matched[:, 0] = 0  # the first bin includes the pairs above every non-mated one
        mated, non_mated = np.diff(matched), np.diff(_BIN_EDGES)
        others = (mated.sum(0) - mated) / (len(mated) - 1)
        each = ((mated - non_mated) * (others > non_mated) * others / (others + non_mated)).sum(1)
        halfway = self._mean((1 + each) / 2)
        value, low, high = (max(0, 2 * end - 1) for end in (halfway.value, *halfway.interval))
        return Estimate(value=value, interval=(low, high))

    def det_curve(self) -> Curve:
        rates = _LOG_RATES[np.searchsorted(_LOG_RATES, min(0.1, 1 / self._non_mated)) :]
        return list(zip(rates.tolist(), self._at(rates).mean(0).tolist(), strict=True))

    def roc_curve(self) -> Curve:
        matched = 1 - self._at(_EVEN_RATES).mean(0)
        return list(zip(_EVEN_RATES.tolist(), matched.tolist(), strict=True))

    def _at(self, rates: np.ndarray) -> np.ndarray:
        return np.asarray(self._missed[:, np.searchsorted(_RATES, rates)])

    def _mean(self, by_person: np.ndarray) -> Estimate:
        weights = np.full(len(by_person), 1 / len(by_person))
        return Tally(weights, by_person, self._worth).estimate()
