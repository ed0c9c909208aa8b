"""`dendsom run` from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendsom_avalanche.api.given import take_objects
from dendsom_avalanche.api.messages import report_broken_plugins
from dendsom_avalanche.api.sweep import Sweep
from dendsom_avalanche.registry import plugin_files
from dendsom_avalanche.report.formats import flat_rows
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.execute import Resources
from dendsom_avalanche.runner.suite import load_suite

if TYPE_CHECKING:
    import pandas as pd


def run_suite(
    suite: Path | str | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    out: Path | str = "results",
    data_dir: Path | str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run a suite as `dendsom run` does, and return its leaderboard.

    Runs that already have a result in `out` are not repeated.

    Parameters
    ----------
    suite : str or Path, default=None
        A TOML suite file, or the name of a shipped suite. Without one, `options` describe it all.
    parameters : mapping of str to object, default=None
        Method parameters as for `--set`, keyed by "parameter" or "method.parameter".
    out : str or Path, default="results"
        The folder for the records and `leaderboard.md`.
    data_dir : str or Path, default=None
        The folder of public datasets. If None, `$DENDSOM_DATA` or else `~/.cache/dendsom`.
    **options
        Keys of a suite file, such as `methods` or `seeds`, which override the file. Also
        `jobs` (int, default=1), `threads` (int, default=1), `scheduler` (str, default=None),
        `timeout` (float, default=None), `save_models` (bool, default=False), `log` (str,
        default=None) and `debug` (bool, default=False), which mean the same as the flags of those
        names. `datasets` also takes objects, alone or in a dict by name: a `Dataset`, a torch
        dataset, a tuple of a training and a test set, or an Avalanche benchmark.

    Returns
    -------
    pandas.DataFrame
        One row for each method and its parameters on each benchmark of the suite, including
        earlier runs in `out`. The columns are those of `dendsom leaderboard --format csv`. A failed
        run raises no exception: its row has `errors` and no scores.

    Raises
    ------
    InputError
        If the suite or its data is invalid, or if `out` cannot be written.
    """
    import pandas as pd

    given = {name: options.pop(name) for name in Resources.model_fields if name in options}
    resources = Resources.parse(given, "run_suite")
    datasets = Datasets(data_dir, take_objects(options))
    resolved = load_suite(Path(suite) if suite else None, options, {})
    with plugin_files(resolved.plugin_files()):
        report_broken_plugins()
        sweep = Sweep(resolved, parameters or {}, datasets, Path(out), resources)
        return pd.DataFrame(flat_rows(sweep.run()))
