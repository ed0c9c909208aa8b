"""Pages that are made from records: a leaderboard, and a study."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Record, latest_records
from dendsom_avalanche.report.page import MARK, Page, page_files, shows_figure
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.store import Store, read_records


def publish(sources: list[Path], out: Path, replace: bool = False) -> Path:
    """Add the newest records on test data to those in `out`, and rewrite its page."""
    store, readme, page = Store(out), out / "README.md", _read_page(out / "page.toml")
    _check_overwritable(readme, MARK)
    published = _on_test_data(store.records())
    shown = list(latest_records(_on_test_data([*read_records(sources), *published])).values())
    if not shown:
        searched = ", ".join(map(str, [*sources, out / "records"]))
        raise InputError(f"there are no records of runs on test data in {searched}")
    if not replace:
        _check_no_loss(published, shown)
    known = {(record.run.key, record.finished) for record in published}
    for record in shown:
        if (record.run.key, record.finished) not in known:
            store.append(record)
    before = readme.read_text("utf-8") if readme.exists() else ""
    files = page_files(shown, page)
    for name, content in files.items():
        store.write(name, content)
    for figure in out.glob("figures/*.png"):
        if (name := f"figures/{figure.name}") not in files and shows_figure(before, name):
            figure.unlink()
    return readme


def publish_study(sources: list[Path], out: Path) -> Path:
    """Write a study's page from folders of records, or from the summary of an earlier call."""
    from dendsom_avalanche.report.study.page import HEADING, write_page
    from dendsom_avalanche.report.study.summary import read_summary, summarise, write_summary

    from_summary = len(sources) == 1 and sources[0].name.endswith((".csv", ".csv.gz"))
    summary = read_summary(sources[0]) if from_summary else summarise(read_records(sources))
    _check_overwritable(out / "README.md", HEADING)
    out.mkdir(parents=True, exist_ok=True)
    write_summary(summary, stored := out / "summary.csv.gz")
    return write_page(read_summary(stored), out)


def _check_overwritable(page: Path, start: str) -> None:
    if page.exists() and not page.read_bytes().startswith(start.encode()):
        raise InputError(
            f"{page} is not this command's page and would be lost; choose another --out"
        )


def _check_no_loss(before: list[Record], after: list[Record]) -> None:
    """Refuse to replace a published row by a failed one, or by one with fewer seeds."""
    new_rows = {
        (table.setting.identity, row.entry.identity): row
        for table in make_tables(after)
        for row in table.rows
    }
    for table in make_tables(before):
        for row in table.rows:
            new = new_rows[table.setting.identity, row.entry.identity]
            if row.means and (new.seeds < row.seeds or not new.means):
                raise InputError(
                    f"the new records of {row.label} on {table.title} are incomplete or "
                    "of fewer seeds than the published ones; leave them out, or add --replace"
                )


def _on_test_data(records: list[Record]) -> list[Record]:
    return [record for record in records if record.run.setting.scored_on == "test"]


def _read_page(path: Path) -> Page:
    try:
        return Page(**tomllib.loads(path.read_text("utf-8-sig"))) if path.exists() else Page()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}, {' '.join(map(str, first['loc']))}: {first['msg']}") from error
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from error
