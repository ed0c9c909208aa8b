"""CORA (McCallum et al., as prepared by LINQS): papers as sets of words, in seven subjects."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.errors import InputError

_WORDS = 1433

type Papers = dict[int, tuple[str, list[int]]]
"""By paper ID: its subject, and the indices of its words."""


def load_cora(data_dir: Path) -> Dataset:
    """Read `cora/cora.content`, or else `cora/paper_to_class.txt` and `cora/paper_to_word.txt`."""
    folder = data_dir / "cora"
    if (folder / "cora.content").exists():
        papers = _read_content(folder / "cora.content")
    elif (folder / "paper_to_class.txt").exists():
        papers = _read_tables(folder / "paper_to_class.txt", folder / "paper_to_word.txt")
    else:
        raise InputError(
            f"CORA is missing from {folder}: put LINQS's cora.content there, or "
            "paper_to_class.txt and paper_to_word.txt, or name the data folder with --data-dir"
        )
    samples = np.zeros((len(papers), _WORDS), np.float32)
    for row, paper in enumerate(sorted(papers)):
        samples[row, papers[paper][1]] = 1
    return Dataset.from_samples(samples, [papers[paper][0] for paper in sorted(papers)])


def _read_content(path: Path) -> Papers:
    papers: Papers = {}
    for place, paper, (*flags, subject) in _rows(path, _WORDS + 2, papers):
        if not set(flags) <= {"0", "1"}:
            raise InputError(f"{place}: a word's column holds neither 0 nor 1")
        papers[paper] = subject, [word for word, flag in enumerate(flags) if flag == "1"]
    return papers


def _read_tables(subjects: Path, words: Path) -> Papers:
    papers: Papers = {}
    for _, paper, (subject,) in _rows(subjects, 2, papers):
        papers[paper] = subject, []
    for place, paper, (word,) in _rows(words, 2, {}):
        number = word.removeprefix("word")
        if not (number.isdecimal() and 1 <= int(number) <= _WORDS):
            raise InputError(f"{place}: {word!r} is not one of word1 to word{_WORDS}")
        if paper not in papers:
            raise InputError(f"{place}: paper {paper} is not in {subjects.name}")
        papers[paper][1].append(int(number) - 1)
    if empty := [paper for paper, (_, indices) in papers.items() if not indices]:
        raise InputError(f"{words} has no word of paper {empty[0]}; is it cut short?")
    return papers


def _rows(path: Path, width: int, seen: Papers) -> Iterator[tuple[str, int, list[str]]]:
    """Yield each row's location for error messages, its paper ID and its other fields."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    for number, line in enumerate(text.lower().splitlines(), 1):
        fields = line.replace(",", " ").replace(";", " ").replace('"', " ").split()
        if not fields:
            continue
        place = f"{path}, line {number}"
        if len(fields) != width or not fields[0].isdecimal():
            raise InputError(f"{place}: expected {width} fields, beginning with a paper's number")
        if int(fields[0]) in seen:
            raise InputError(f"{place}: paper {fields[0]} is listed twice")
        yield place, int(fields[0]), fields[1:]
