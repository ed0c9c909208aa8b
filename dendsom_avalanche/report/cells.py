"""A table as text for people to read, whether in a terminal or in Markdown."""

from collections.abc import Callable

from dendsom_avalanche.report.tables import Row, Table


def _size(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1e3:.0f} ms"


COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", "{:.2f}".format),
    "average_accuracy": ("Average", "{:.2f}".format),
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
_ESSENTIALS = (
    "accuracy",
    "forgetting",
    "purity",
    "mse",
    "silhouette",
    "train_seconds",
    "state_bytes",
    "stored_samples",
)

_LEGENDS = {
    "accuracy": (
        "Accuracy is the final mean over tasks in percent. Average is the mean along the stream, "
        "Forgetting is how far earlier tasks fell from their best, "
        "and Transfer is backward transfer. State is all that a method keeps, its Stored samples "
        "included. Buffer is the samples that it holds for a warm-up and then drops. Passes counts "
        "how often a task's samples were read while it was learnt."
    ),
    "purity": (
        "Purity is pooled over samples, and Mean purity is the mean over clusters. Distance is the "
        "mean distance to the prototype. CH is Calinski-Harabasz, and DB is Davies-Bouldin."
    ),
}


def legend(tables: list[Table]) -> str:
    shown = {name for table in tables for row in table.rows for name in row.means}
    return " ".join(
        [
            *(text for name, text in _LEGENDS.items() if name in shown),
            "Figures are means over seeds, and ± gives a 95% interval. A dash is a measure that is "
            "not defined. Bounds and incomplete rows have no rank.",
        ]
    )


def cells(table: Table, *, brief: bool = False) -> list[list[str]]:
    """The header, and then each row. A brief table fits a narrow terminal."""
    present = dict.fromkeys(name for row in table.rows for name in row.means)
    names = [name for name in {**COLUMNS, **present} if name in present]
    names = [name for name in names if not brief or name in _ESSENTIALS or name not in COLUMNS]
    names = names or ["Result"]
    header = ["#", "Method", *(COLUMNS.get(name, [name])[0] for name in names), "Seeds"]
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
    show = COLUMNS[name][1] if name in COLUMNS else "{:.4g}".format
    return (
        f"{show(mean)} ± {show(margin)}"
        if name in ("accuracy", "purity") and margin is not None
        else show(mean)
    )
