"""What the user asks for, from a TOML file or from flags."""

import math
import os
import re
import tomllib
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from dendsom_avalanche.data.own import ReadOptions
from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.files import decode
from dendsom_avalanche.registry import Parameters, PluginFile, installed
from dendsom_avalanche.registry.training import RehearsalParameters
from dendsom_avalanche.runner.grid import Axis, latin_hypercube
from dendsom_avalanche.runner.problems import MAX_SEEDS

BUDGETS = {"one-pass": None, "papers": 2000}
EVERY_METHOD = "all"
MAX_STEPS = 1_000_000
MAX_EPOCHS = 10_000
SHIPPED = Path(__file__).parents[1] / "suites"
_ADDITIVE_KEYS = "plugins", "metrics", "ignore_columns"


def _as_list(value: Any) -> list[Any]:
    """Wrap a single value in a list, and convert paths to strings."""
    values = value if isinstance(value, list | tuple) else [value]
    return list(map(_as_text, values))


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]


class MethodChoice(Parameters):
    """A method, the parameters to fix, and those to try in every combination."""

    name: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    defaults: dict[str, Any] = Field(default_factory=dict)
    """Values that hold unless they are searched."""
    grid: dict[str, Axis] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_no_overlap(self) -> Self:
        if both := sorted(self.parameters.keys() & self.grid.keys()):
            raise InputError(f"{self.name} has {both[0]} both in its parameters and in its grid")
        return self

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def combinations(self, limit: int | None = None) -> Iterator[dict[str, Any]]:
        axes = list(self.grid.values())
        grid = latin_hypercube(axes, limit) if limit and limit < self.size else product(*axes)
        for values in grid:
            yield self.defaults | self.parameters | dict(zip(self.grid, values, strict=True))


class ProtocolChoice(Parameters):
    """A protocol's name. Its parameters are the extra fields."""

    model_config = ConfigDict(extra="allow")

    name: str | None = None
    """By default "split", or whichever has the scenarios that are asked for."""


class Budget(NamedTuple):
    """How long each task is trained. With neither, it is one pass."""

    steps: int | None = None
    epochs: int | None = None


class About(Parameters):
    """What a suite is, and where its setting comes from."""

    summary: str = ""
    source: str = ""
    departures: list[str] = Field(default_factory=list)
    """Where it differs from the source."""
    reproduced: str = ""
    """What has been run at full length and compared with the source, if anything."""


class Suite(Parameters):
    about: About = About()
    datasets: Names = Field(default=["digits"], min_length=1)
    scenarios: Names = Field(default_factory=list)
    """By default, all of the protocol's."""
    methods: list[MethodChoice] = Field(default_factory=list)
    """By default, all installed methods but those marked `on_request`. "all" includes those."""
    protocol: ProtocolChoice = ProtocolChoice()
    budget: Budget = Budget()
    training: dict[str, Any] = Field(default_factory=dict)
    """Parameters for every gradient method, unless its own say otherwise."""
    sweep: dict[str, Axis] = Field(default_factory=dict)
    """Values of "parameter" or "method.parameter" that each get a row, and with `tune` a search."""
    test_every: int | None = Field(default=None, ge=1)
    """Also test during each task, after every so many training samples."""
    preset: str | None = None
    seeds: int | list[int] = 1
    """How many seeds, counted from 0, or a list of them."""
    scored_on: Literal["test", "validation"] = "test"
    tune: bool = False
    """Search each method's grid on validation data, and run the best parameters on test data."""
    tuning_seeds: int = Field(default=1, ge=1)
    tuning_settings: int | None = Field(default=None, ge=1)
    """The most settings that a search tries for each method. By default, its whole grid."""
    metrics: Names = Field(default_factory=list)
    """Metrics of plugins, to record beside the built-in ones."""
    device: str = "auto"
    plugins: Names = Field(default_factory=list)
    """Files to load as plugins. One in place of a method's name stands for all its methods."""
    label_column: str | None = None
    domain_column: str | None = None
    """For the domains protocol. By default, the column named "domain"."""
    text_column: str | None = None
    """For `features`. By default, the column named "text"."""
    features: Annotated[str, BeforeValidator(_as_text), Field(min_length=1)] | None = None
    """A frozen encoder: a plugin's name, a folder, or a name on the Hugging Face Hub."""
    features_precision: Literal["float32", "bfloat16"] = "float32"
    ignore_columns: Names = Field(default_factory=list)
    image_size: int | None = Field(default=None, ge=1, le=4096)
    encoding: str | None = None
    scale: Literal["auto", "none"] = "auto"

    @property
    def read_options(self) -> ReadOptions:
        ignored = tuple(self.ignore_columns)
        domain = self.domain_column or "domain" if self.protocol.name == "domains" else None
        return ReadOptions(
            label_column=self.label_column,
            ignore_columns=ignored,
            image_size=self.image_size,
            encoding=self.encoding,
            scale=self.scale,
            domain_column=domain,
            text_column=self.text_column,
            for_encoder=bool(self.features),
        )

    @model_validator(mode="after")
    def _check_domain_column(self) -> Self:
        if self.domain_column and self.protocol.name != "domains":
            raise InputError("--domain-column is for --protocol domains")
        return self

    def check_features(self) -> None:
        """Not a validator, since a file and a flag may each give one of these options."""
        if self.features and self.image_size:
            raise InputError("--features resizes images as its model does; drop --image-size")
        if not self.features and self.features_precision != "float32":
            raise InputError("--features-precision is for --features")
        if not self.features and self.text_column:
            raise InputError(
                "text needs an encoder; add --features sentence-transformers/all-MiniLM-L6-v2"
            )

    @property
    def seed_list(self) -> Sequence[int]:
        return range(self.seeds) if isinstance(self.seeds, int) else self.seeds

    def plugin_files(self) -> list[PluginFile]:
        named = [choice.name for choice in self.methods if is_plugin_file(choice.name)]
        return [PluginFile.read(path) for path in self.plugins + named]

    @field_validator("methods", mode="before")
    @classmethod
    def _read_methods(cls, methods: Any) -> Any:
        def read(method: Any) -> Any:
            if isinstance(method, dict):
                return MethodChoice.parse(method, "[[methods]]")
            return MethodChoice(name=method) if isinstance(method, str) else method

        return list(map(read, _as_list(methods)))

    @field_validator("budget", mode="before")
    @classmethod
    def _read_budget(cls, budget: Any) -> Budget:
        if isinstance(budget, Budget):
            return budget
        steps = BUDGETS.get(budget, budget) if isinstance(budget, str) else budget
        if steps is None or (type(steps) is int and 1 <= steps <= MAX_STEPS):
            return Budget(steps=steps)
        match = re.fullmatch(r"([1-9][0-9]{0,5})[- ]?epochs?", str(budget), re.IGNORECASE)
        if match and (epochs := int(match[1])) <= MAX_EPOCHS:
            return Budget(epochs=epochs if epochs > 1 else None)
        raise InputError(
            f"the budget is one-pass, papers, 1 to {MAX_STEPS:,} steps a task, or up to "
            f"{MAX_EPOCHS:,} epochs as in 50-epochs, not {budget!r}"
        )

    @field_validator("seeds", mode="wrap")
    @classmethod
    def _read_seeds(cls, given: Any, validate: Any) -> int | list[int]:
        seeds = validate(given)
        if isinstance(seeds, int) and seeds >= 1:
            return seeds
        if isinstance(seeds, int) or not seeds or not all(0 <= s < MAX_SEEDS for s in seeds):
            raise InputError(
                f"seeds must be a count from 1, or a list of seeds from 0 to {MAX_SEEDS - 1:,}, "
                f"not {given!r}"
            )
        seeds = sorted(set(seeds))
        return len(seeds) if seeds[-1] == len(seeds) - 1 else seeds

    @field_validator("training")
    @classmethod
    def _check_training(cls, training: dict[str, Any]) -> dict[str, Any]:
        for name in training:
            if name not in RehearsalParameters.model_fields:
                raise unknown("[training] parameter", name, RehearsalParameters.model_fields)
        return training

    @field_validator(
        "label_column", "domain_column", "text_column", "ignore_columns", mode="before"
    )
    @classmethod
    def _read_column_numbers(cls, columns: Any) -> Any:
        def read(column: Any) -> Any:
            return str(column) if type(column) is int else column

        return list(map(read, columns)) if isinstance(columns, list | tuple) else read(columns)

    @field_validator("protocol", mode="before")
    @classmethod
    def _read_protocol(cls, protocol: Any) -> Any:
        return {"name": protocol} if isinstance(protocol, str) else protocol


def is_plugin_file(name: str) -> bool:
    return name.lower().endswith(".py")


def load_suite(
    path: Path | None, flags: Mapping[str, Any], protocol_flags: Mapping[str, Any]
) -> Suite:
    """Merge a suite file with flags. A flag replaces a value, or extends it in `_ADDITIVE_KEYS`.

    If there is no file at `path`, it may be the name of a suite that ships in the package.
    """
    suite = _read(_find(path)) if path else Suite()
    values = dict(suite) | _given(flags)
    for name in ("training", "sweep"):
        if isinstance(values[name], Mapping):
            values[name] = {**getattr(suite, name), **values[name]}
    for name in _ADDITIVE_KEYS:
        values[name] = list(dict.fromkeys(getattr(suite, name) + _as_list(values[name])))
    # The file's protocol options do not apply if a flag chooses another protocol.
    same_protocol = protocol_flags.get("name") in (None, suite.protocol.name or "split")
    protocol = (dict(suite.protocol) if same_protocol else {}) | _given(protocol_flags)
    values["protocol"] = flags.get("protocol") or protocol
    if flags.get("methods"):  # A method that is also in the file keeps the file's parameters.
        values["methods"] = [
            choice for name in _as_list(flags["methods"]) for choice in _choices_for(name, suite)
        ]
    return Suite.parse(values, "suite")


def shipped_suites() -> dict[str, Suite]:
    return {path.stem: _read(path) for path in sorted(SHIPPED.glob("*.toml"))}


def _find(path: Path) -> Path:
    if path.suffix or path.name != str(path) or (path.exists() and not path.is_dir()):
        return path
    if not (shipped := SHIPPED / f"{path}.toml").exists():
        raise unknown("suite", str(path), shipped_suites())
    return shipped


def _read(path: Path) -> Suite:
    try:
        content = tomllib.loads(decode(path.read_bytes(), "it")[0])
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the suite {path}: {error}") from error
    return _resolve_paths(path.parent, Suite.parse(content, "suite"))


def _choices_for(name: Any, suite: Suite) -> list[Any]:
    if same := [choice for choice in suite.methods if _is_same(choice.name, name)]:
        return same
    return [*suite.methods, name] if name == EVERY_METHOD else [name]


def _is_same(method: str, other: Any) -> bool:
    if is_plugin_file(method) and isinstance(other, str):
        return Path(method).resolve() == Path(other).expanduser().resolve()
    return method == other


def _resolve_paths(folder: Path, suite: Suite) -> Suite:
    """Resolve the relative paths in a suite file against the file's folder."""

    def path(name: str) -> str:
        return str(folder.absolute() / Path(name).expanduser())

    def path_or_name(name: str, names: Container[str]) -> str:
        return path(name) if name not in names and Path(path(name)).exists() else name

    methods = [
        choice.model_copy(update={"name": path(choice.name)})
        if is_plugin_file(choice.name)
        else choice
        for choice in suite.methods
    ]
    resolved = {
        "datasets": [path_or_name(name, installed().datasets) for name in suite.datasets],
        "features": suite.features and path_or_name(suite.features, installed().encoders),
        "plugins": list(map(path, suite.plugins)),
        "methods": methods,
    }
    return suite.model_copy(update=resolved)


def _given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, [])}
