"""A table as text for people to read, whether in a terminal or in Markdown."""

from collections.abc import Callable

from dendsom_avalanche.report.tables import Row, Table


def _size(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


_COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", "{:.2f}".format),
    "average_accuracy": ("Average", "{:.2f}".format),
    "forgetting": ("Forgetting", "{:z.2f}".format),
    "backward_transfer": ("Transfer", "{:z.2f}".format),
    "train_seconds": ("Train", "{:.2f} s".format),
    "test_seconds": ("Test", "{:.2f} s".format),
    "state_bytes": ("State", _size),
    "stored_samples": ("Stored", "{:,.0f}".format),
    "passes": ("Passes", "{:.2g}".format),
}
_DETAILS = ("average_accuracy", "backward_transfer", "test_seconds", "passes")

LEGEND = (
    "Accuracy is the final mean over tasks in percent, with a 95% interval over seeds. Average "
    "is the mean along the stream, and Transfer is backward transfer. State is all that a method "
    "keeps, its stored samples included. Passes counts how often a task's samples were read "
    "while it was learnt. Bounds and incomplete rows have no rank."
)


def cells(table: Table, *, brief: bool = False) -> list[list[str]]:
    """The header, and then each row. A brief table fits a narrow terminal."""
    present = dict.fromkeys(name for row in table.rows for name in row.means)
    names = [name for name in {**_COLUMNS, **present} if name in present or name == "accuracy"]
    names = [name for name in names if not (brief and name in _DETAILS)]
    header = ["#", "Method", *(_COLUMNS.get(name, [name])[0] for name in names), "Seeds"]
    return [list(map(str, header)), *(_row_cells(row, names) for row in table.rows)]


def failures(table: Table) -> list[str]:
    return [
        f"{row.label}, seed {seed}, failed: {error}"
        for row in table.rows
        for seed, error in sorted(row.errors.items())
    ]


def _row_cells(row: Row, names: list[str]) -> list[str]:
    if not row.means:
        status = "failed" if row.errors else "incomplete"
        blanks = [""] * (len(names) - 1)
        return ["", row.label, status, *blanks, f"{row.seeds} of {row.planned_seeds}"]
    place = "bound" if row.entry.bound else str(row.rank)
    return [place, row.label, *(_cell(row, name) for name in names), str(row.seeds)]


def _cell(row: Row, name: str) -> str:
    mean, margin = row.means.get(name), row.margins.get(name)
    if mean is None:
        return "-"
    show = _COLUMNS[name][1] if name in _COLUMNS else "{:.4g}".format
    return (
        f"{show(mean)} ± {show(margin)}"
        if name == "accuracy" and margin is not None
        else show(mean)
    )
