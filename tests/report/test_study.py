import numpy as np
import pytest
from scipy.stats import ttest_ind

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Result
from dendsom_avalanche.report.study.claims import CLAIMS, compare, win_counts
from dendsom_avalanche.report.study.summary import over_all_seeds, summarise
from tests.factories import record

DYNAMIC_AGAINST_CONSTANT, PER_UNIT_AGAINST_SHARED, LONG_AGAINST_SHORT = CLAIMS.values()


def runs(law, gain, values, window=10, per_unit=False):
    """One configuration, whose purity and mean squared error are `values`, seed by seed."""
    parameters = {"law": law, "gain": gain, "window": window, "per_unit": per_unit}
    for seed, value in enumerate(values):
        base = record("net", seed=seed, seeds=len(values), parameters=parameters)
        setting = base.run.setting.model_copy(update={"protocol": "clustering"})
        result = Result(scores={"purity": value, "mse": value}, costs={})
        run = base.run.model_copy(update={"setting": setting})
        yield base.model_copy(update={"run": run, "result": result})


def test_even_seeds_select_and_odd_seeds_evaluate():
    lucky, steady, fixed = [9, 1, 9, 2, 9, 4], [5, 8, 5, 8, 5, 8], [3, 3, 3, 4, 3, 3.5]
    summary = summarise(
        [*runs("linear", 1, lucky), *runs("linear", 2, steady), *runs("constant", 1, fixed)]
    )
    low, high = ttest_ind(lucky[1::2], fixed[1::2], equal_var=False).confidence_interval()
    expected = (low + high) / 2, (high - low) / 2
    assert compare(summary, DYNAMIC_AGAINST_CONSTANT, "purity") == pytest.approx(expected)
    assert compare(summary, DYNAMIC_AGAINST_CONSTANT, "mse").size == pytest.approx(3.5 - 8)
    assert compare(summary, PER_UNIT_AGAINST_SHARED, "purity") is None
    assert compare(summary, LONG_AGAINST_SHORT, "purity") is None


def test_the_halves_pool_to_the_whole():
    values = [1, 4, 2, 8, 5]
    [row] = over_all_seeds(summarise(runs("linear", 1, values))).itertuples()
    assert (row.runs, row.purity, row.purity_sd) == pytest.approx((5, 4, np.std(values, ddof=1)))


def test_each_window_has_one_winner_and_the_constant_competes_in_all():
    summary = summarise(
        [
            *runs("constant", 1, [5] * 4),
            *runs("linear", 1, [6] * 4, window=10, per_unit=True),
            *runs("linear", 1, [4] * 4, window=50),
            *runs("inverse", 1, [1] * 4, window=100),
        ]
    )
    assert win_counts(summary, "purity") == {("linear", True): 1, ("constant", False): 2}
    assert compare(summary, LONG_AGAINST_SHORT, "purity").size == -5
    assert compare(summary, PER_UNIT_AGAINST_SHARED, "purity").size == 2


def test_regimes_of_different_datasets_do_not_mix():
    def elsewhere(base):
        setting = base.run.setting.model_copy(update={"dataset": "other", "scenario": "drift"})
        return base.model_copy(update={"run": base.run.model_copy(update={"setting": setting})})

    records = list(runs("linear", 1, [1] * 4))
    with pytest.raises(InputError, match="mix datasets"):
        summarise([*records, *map(elsewhere, records)])


def test_an_undefined_measure_is_not_averaged_away():
    [row] = over_all_seeds(summarise(runs("linear", 1, [1, None, 2, 3]))).itertuples()
    assert np.isnan(row.purity)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (list(runs("linear", 1, [1] * 6))[:5], "1 configurations lack some of their seeds"),
        (list(runs("linear", 1, [1] * 3)), "at least 4 seeds"),
        ([record()], "no finished clustering runs"),
    ],
)
def test_a_study_of_too_little_is_refused(records, message):
    with pytest.raises(InputError, match=message):
        summarise(records)
