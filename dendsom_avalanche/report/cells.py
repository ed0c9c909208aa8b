"""Formats a table's cells, legend and footnotes, for the terminal and for Markdown."""

from collections.abc import Callable, Collection

from dendsom_avalanche.records import ONE_PASS
from dendsom_avalanche.report.rows import TUNED_DEFAULTS, Row, format_parameter
from dendsom_avalanche.report.tables import Table, has_earlier_scoring


def _size(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1e3:.0f} ms"


COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", "{:.2f}".format),
    "balanced_accuracy": ("Balanced", "{:.2f}".format),
    "average_accuracy": ("Average", "{:.2f}".format),
    "anytime_accuracy": ("Anytime", "{:.2f}".format),
    "worst_case_accuracy": ("Worst case", "{:.2f}".format),
    "forgetting": ("Forgetting", "{:z.2f}".format),
    "backward_transfer": ("Transfer", "{:z.2f}".format),
    "purity": ("Purity", "{:.3f}".format),
    "mean_purity": ("Mean purity", "{:.3f}".format),
    "mse": ("MSE", "{:#.4g}".format),
    "quantization_error": ("Distance", "{:#.4g}".format),
    "calinski_harabasz": ("CH", "{:#.4g}".format),
    "silhouette": ("Silhouette", "{:z.3f}".format),
    "dunn": ("Dunn", "{:.3f}".format),
    "davies_bouldin": ("DB", "{:.3f}".format),
    "topographic_error": ("Topographic", "{:.3f}".format),
    "mse_early": ("MSE early", "{:#.4g}".format),
    "mse_current": ("MSE current", "{:#.4g}".format),
    "mse_earlier": ("MSE earlier", "{:#.4g}".format),
    "clusters": ("Clusters", "{:.1f}".format),
    "train_seconds": ("Train", _duration),
    "test_seconds": ("Test", _duration),
    "state_bytes": ("State", _size),
    "stored_samples": ("Stored", "{:,.0f}".format),
    "buffered_samples": ("Buffer", "{:,.0f}".format),
    "passes": ("Passes", "{:.2g}".format),
}
ESSENTIALS = (
    "accuracy",
    "balanced_accuracy",
    "anytime_accuracy",
    "worst_case_accuracy",
    "forgetting",
    "purity",
    "mse",
    "silhouette",
    "train_seconds",
    "state_bytes",
    "stored_samples",
)

PUBLISHED_COLUMNS = (*ESSENTIALS, "gap", "buffered_samples", "passes")
NEAR = "≈"
_MAX_IMBALANCE = 1.5  # Above this ratio of class sizes, balanced accuracy is shown too.

_DESCRIPTIONS = {
    "accuracy": "Accuracy is the share of all test samples that are right at the end, in percent.",
    "balanced_accuracy": "Balanced is the mean over the classes, which are uneven.",
    "average_accuracy": "Average is the mean along the stream.",
    "anytime_accuracy": "Anytime is the mean over the tests during tasks and at their ends.",
    "worst_case_accuracy": "Worst case is the mean of each task's lowest accuracy once learnt.",
    "forgetting": "Forgetting is how far earlier tasks fell from their best.",
    "backward_transfer": "Transfer is backward transfer.",
    "state_bytes": "State is all that a method keeps, its Stored samples included.",
    "buffered_samples": "Buffer is the samples that it holds for a warm-up and then drops.",
    "passes": "Passes counts how often a task's samples were read while it was learnt.",
    "purity": "Purity is pooled over samples, and Mean purity is the mean over clusters.",
    "quantization_error": "Distance is the mean distance to the prototype.",
    "calinski_harabasz": "CH is Calinski-Harabasz, and DB is Davies-Bouldin.",
}
_EARLIER_SCORING = (
    'In a table marked "mean over tasks", each task weighs alike in place of each sample, and a '
    "plugin's predictions were not limited to the task."
)
_STATISTICS = (
    "Figures are means over seeds, and ± gives a 95% interval. A dash is a measure that is "
    "not defined. A row that is incomplete, or has a reason in place of a number, has no "
    "rank. Gap is a row's score less the first row's, paired by seed. "
    f"{NEAR} marks a row that a paired t-test, at 5% with Holm's correction and for "
    "accuracies on their logits, cannot tell from the first. One seed allows no test."
)
_TRAITS = {
    "boundaries": "boundaries is a method that must be told where tasks end",
    "rereads": "rereads is one that goes over a task's samples again",
    "grey": "grey is one that drops the colour which the others see",
    ONE_PASS: "one pass is one that learns each sample once, whatever the budget",
}


def legend(tables: list[Table], only: Collection[str] | None = None) -> str:
    """The paragraph that explains the columns and marks of these tables."""
    shown = {name for table in tables for name in _measures(table, only)}
    present = {trait for table in tables for row in table.rows for trait in row.traits}
    traits = "; ".join(text for name, text in _TRAITS.items() if name in present)
    sentences = [text for name, text in _DESCRIPTIONS.items() if name in shown]
    if any(has_earlier_scoring(table.setting) for table in tables):
        sentences.append(_EARLIER_SCORING)
    if traits:
        sentences.append(f"Under Notes, {traits}.")
    return " ".join([*sentences, _STATISTICS])


def cells(table: Table, only: Collection[str] | None = None, notes: bool = True) -> list[list[str]]:
    """The header, and then each row. `only` chooses among the built-in measures and "gap"."""
    columns = [["#", *map(_rank_text, table.rows)], ["Method", *(row.label for row in table.rows)]]
    for name in _measures(table, only) or ["Result"]:
        first = len(columns) == 2
        values = (_value_text(table, row, name, first) for row in table.rows)
        columns.append([COLUMNS[name][0] if name in COLUMNS else name, *values])
        if first and (only is None or "gap" in only) and any(row.gap for row in table.rows):
            columns.append(["Gap", *(_gap_text(row, name) for row in table.rows)])
        if first and any(row.reported is not None for row in table.rows):
            reported = (f"{row.reported:.2f}" if row.reported else "" for row in table.rows)
            columns.append(["Reported", *reported])
    columns.append(["Seeds", *map(_seeds_text, table.rows)])
    if notes and any(row.traits for row in table.rows):
        columns.append(["Notes", *(", ".join(row.traits) for row in table.rows)])
    return list(map(list, zip(*columns, strict=True)))


def _measures(table: Table, only: Collection[str] | None) -> list[str]:
    present = dict.fromkeys(name for row in table.rows for name in row.means)
    if all(r.imbalance <= _MAX_IMBALANCE for row in table.rows for r in row.results.values()):
        present.pop("balanced_accuracy", None)
    names = [name for name in {**COLUMNS, **present} if name in present]
    return [name for name in names if only is None or name in only or name not in COLUMNS]


def footnotes(table: Table) -> list[str]:
    notes = [f"The data: {' '.join(table.remarks)}"] if table.remarks else []
    if table.training:
        shared = ", ".join(format_parameter(*item) for item in table.training.items())
        notes.append(f"The gradient methods that have these parameters share them: {shared}")
    if len(machines := table.machines) > 1:
        named = "; ".join(f"[{number}] {name}" for number, name in enumerate(machines, 1))
        notes.append(f"Times from different machines cannot be compared: {named}")
    if any(row.entry.tuned_defaults for row in table.rows):
        notes.append(
            f"{TUNED_DEFAULTS} has defaults that were tuned on this dataset; --tune searches every "
            "method alike"
        )
    for row in table.rows:
        if row.means and max(row.results) >= row.seeds:
            notes.append(f"{row.label} has the seeds {', '.join(map(str, sorted(row.results)))}")
        if row.has_unknown_memory:
            notes.append(
                f"{row.label} keeps rows that may be samples, and declares no stored_samples"
            )
        if row.means and not row.machine:
            notes.append(f"{row.label} has no times, since its seeds ran on different machines")
        for seed, error in sorted(row.errors.items()):
            notes.append(f"{row.label}, seed {seed}, failed: {error}")
    return notes


def status(row: Row) -> str:
    """Why a row has no means."""
    return "failed" if row.errors else "incomplete"


def _rank_text(row: Row) -> str:
    if not row.means:
        return ""
    if row.rank is None:
        return row.unranked
    return f"{NEAR} {row.rank}" if row.near_leader else str(row.rank)


def _seeds_text(row: Row) -> str:
    return str(row.seeds) if row.means else f"{row.seeds} of {row.planned_seeds}"


def _format_of(name: str) -> Callable[[float], str]:
    return COLUMNS[name][1] if name in COLUMNS else "{:.4g}".format


def _gap_text(row: Row, name: str) -> str:
    return " ± ".join(map(_format_of(name), row.gap or ()))


def _value_text(table: Table, row: Row, name: str, show_status: bool) -> str:
    if not row.means:
        return status(row) if show_status else ""
    mean, margin = row.means.get(name), row.margins.get(name)
    if mean is None:
        return "unknown" if name == "stored_samples" and row.has_unknown_memory else "-"
    show = _format_of(name)
    if name in ("accuracy", "purity") and margin is not None:
        return f"{show(mean)} ± {show(margin)}"
    if name.endswith("_seconds") and row.machine and len(table.machines) > 1:
        return f"{show(mean)} [{table.machines.index(row.machine) + 1}]"
    return show(mean)
