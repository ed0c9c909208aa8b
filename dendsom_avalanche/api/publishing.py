"""`dendsom publish`: gather records into a folder, and make its page from them."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Record, newest
from dendsom_avalanche.report.page import MARK, Page, page_files
from dendsom_avalanche.runner.store import Store, read_records


def publish(sources: list[Path], out: Path) -> Path:
    """Records are only ever added. Those of searches, and those since replaced, are left behind."""
    store, readme, page = Store(out), out / "README.md", _read_page(out / "page.toml")
    if readme.exists() and not readme.read_bytes().startswith(MARK.encode()):
        raise InputError(
            f"{readme} is not a published page and would be lost; choose another --out"
        )
    there = _on_test_data(store.records())
    shown = list(newest(_on_test_data([*read_records(sources), *there])).values())
    if not shown:
        places = ", ".join(map(str, [*sources, out / "records"]))
        raise InputError(f"there are no records of runs on test data in {places}")
    known = {(record.run.key, record.finished) for record in there}
    for record in shown:
        if (record.run.key, record.finished) not in known:
            store.append(record)
    before = readme.read_text("utf-8") if readme.exists() else ""
    files = page_files(shown, page)
    for name, content in files.items():
        store.write(name, content)
    for figure in out.glob("figures/*.png"):
        if (name := f"figures/{figure.name}") not in files and f"and time]({name})" in before:
            figure.unlink()
    return readme


def _on_test_data(records: list[Record]) -> list[Record]:
    return [record for record in records if record.run.setting.scored_on == "test"]


def _read_page(path: Path) -> Page:
    try:
        return Page(**tomllib.loads(path.read_text("utf-8-sig"))) if path.exists() else Page()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path}, {' '.join(map(str, fault['loc']))}: {fault['msg']}") from error
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from error
