"""The manual states what the committed records hold."""

from pathlib import Path
from statistics import fmean, stdev

from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.runner.suite import load_suite

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "benchmarks/reproduce"
SUITES = ["online-cifar100", "online-cifar10", *FOLDER.glob("*.toml")]


def rows():
    tables = make_tables(read_records([FOLDER / "records"]))
    return [(table.setting.dataset, row) for table in tables for row in table.rows]


def test_the_table_has_each_rows_mean_and_deviation():
    page, found = (ROOT / "docs/results.md").read_text(), rows()
    assert len(found) == 5
    for dataset, row in found:
        scores = [result.primary_score for result in row.results.values()]
        figure = f"{fmean(scores):.2f}" + (f" ± {stdev(scores):.2f}" if scores[1:] else "")
        assert f"| `{dataset}` | `{row.entry.method}` | {row.seeds} | {figure} |" in page


def test_each_row_has_the_parameters_of_a_suite():
    settings = [
        (suite.datasets[0], method.name, suite.training | method.defaults | method.parameters)
        for suite in (load_suite(Path(name), {}, {}) for name in SUITES)
        for method in suite.methods
    ]
    for dataset, row in rows():
        assert any(
            (data, name) == (dataset, row.entry.method)
            and values.items() <= row.entry.parameters.items()
            and values.keys() >= set(row.entry.changed)
            for data, name, values in settings
        )


def test_the_table_of_frozen_features_is_that_of_its_records():
    page, scores = (ROOT / "docs/features.md").read_text(), {}
    for record in read_records([ROOT / "benchmarks/features/records"]):
        if record.run.entry.search:
            row = scores.setdefault(record.run.setting.dataset, {})
            row[record.run.entry.method] = f"{record.result.primary_score:.1f}"
    assert len(scores) == 5
    for dataset, row in scores.items():
        figures = " | ".join(map(row.get, ("ncm", "slda", "ranpac", "klda", "fecam")))
        [line] = [line for line in page.splitlines() if line.endswith(f"-IL | {figures} |")]
        assert line[2:].lower().replace("-", "").startswith(dataset.removesuffix("/"))
