"""A row's measures over its seeds, as a mean with a spread."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.report.cells import COLUMNS
from dendsom_avalanche.report.paper.selection import Item
from dendsom_avalanche.report.rows import Row
from dendsom_avalanche.report.statistics import margin

SPREADS = {"std": "standard deviation", "interval": "95% interval", "none": ""}

_HIGHER_IS_BETTER = {
    "accuracy", "anytime_accuracy", "average_accuracy", "backward_transfer", "balanced_accuracy",
    "calinski_harabasz", "dunn", "mean_purity", "purity", "silhouette", "worst_case_accuracy",
}  # fmt: skip
_UNITS = {"state_bytes": (1e6, "MB"), "train_seconds": (1, "s"), "test_seconds": (1, "s")}


class Measure(NamedTuple):
    name: str
    sign: int
    """1 if higher is better, -1 if lower is, and 0 if that is not known."""

    @classmethod
    def parse(cls, text: str, items: list[Item]) -> Measure:
        """A plugin's metric says which way is better by ":max" or ":min"."""
        name, _, best = text.partition(":")
        known = {each for item in items for each in item.row.means}
        if (name := name if name in known else name.lower().replace("-", "_")) not in known:
            raise unknown("measure", name, known)
        if best not in ("", "max", "min"):
            raise InputError(f"a measure may end in :max or :min, and not :{best}")
        has_direction = name in COLUMNS and name != "clusters"
        usual = 1 if name in _HIGHER_IS_BETTER else -1 if has_direction else 0
        return cls(name, {"max": 1, "min": -1}.get(best, usual))

    @property
    def title(self) -> str:
        title = COLUMNS[self.name][0] if self.name in COLUMNS else self.name
        return f"{title} ({_UNITS[self.name][1]})" if self.name in _UNITS else title

    def by_seed(self, row: Row) -> list[float]:
        """Empty if a seed is missing, or the measure is not defined."""
        if row.means.get(self.name) is None:
            return []
        values = ({**result.scores, **result.costs}[self.name] for result in row.results.values())
        return [(value or 0) / _UNITS.get(self.name, (1,))[0] for value in values]


def check_spread(spread: str) -> None:
    if spread not in SPREADS:
        raise unknown("spread", spread, SPREADS)


def summarize(values: Sequence[float], spread: str) -> tuple[float, float | None]:
    """The mean, and the standard deviation or half the interval. One value has no spread."""
    if spread == "none" or len(values) < 2:
        return fmean(values), None
    return fmean(values), stdev(values) if spread == "std" else margin(values)


def describe_spread(seeds: set[int], spread: str) -> str:
    """As in "Mean ± standard deviation over 3 seeds"."""
    if max(seeds, default=1) == 1:
        return "One seed"
    count = f"{min(seeds)} to {max(seeds)}" if len(seeds) > 1 else min(seeds)
    return f"Mean{f' ± {SPREADS[spread]}' if SPREADS[spread] else ''} over {count} seeds"
