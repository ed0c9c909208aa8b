from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from dendsom_avalanche import (
    KLDA,
    RSOM,
    SOM,
    BatchSOM,
    DendSOM,
    DynamicCompetitive,
    DynamicGNG,
    DynamicSOM,
    FeCAM,
    NearestClassMean,
    PMIClassifier,
    PooledSOMClassifier,
    RanPAC,
    StreamingLDA,
)

SMALL = {"map_shape": (3, 4), "metric": "euclidean", "time_constant": 20, "random_state": 0}
QUANTIZERS = [
    SOM(**SMALL),
    SOM(random_state=0, time_constant=20),
    DendSOM(patch_size=1, stride=1, **SMALL),
    RSOM(patch_size=1, stride=1, **SMALL),
    DynamicCompetitive(random_state=0),
    DynamicSOM(random_state=0),
    DynamicGNG(insert_every=10, random_state=0),
]
POOLED = PooledSOMClassifier(map_shape=2, warm_up=15, random_state=0)
BATCH = [
    BatchSOM(map_shape=(2, 3), epochs=3, random_state=0, **options)
    for options in ({}, {"winner": "heskes", "metric": "cosine"}, {"winner": "soft"})
]
CLOSED_FORM = [
    StreamingLDA(),
    StreamingLDA(shrinkage="oas"),
    NearestClassMean(),
    NearestClassMean(metric="euclidean"),
    RanPAC(n_components=40, random_state=0),
    KLDA(n_components=40, random_state=0),
    FeCAM(),
]


@parametrize_with_checks(
    [*QUANTIZERS, *map(PMIClassifier, QUANTIZERS), POOLED, *CLOSED_FORM, *BATCH]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_flat_rows_work_in_a_pipeline_and_a_search():
    quantizer = DendSOM(image_shape=(8, 8), stride=1, time_constant=50, random_state=0)
    search = GridSearchCV(
        make_pipeline(MinMaxScaler(), PMIClassifier(quantizer)),
        {"pmiclassifier__quantizer__patch_size": [1, 4]},
        cv=2,
    ).fit(*load_digits(return_X_y=True))
    assert search.best_params_ == {"pmiclassifier__quantizer__patch_size": 4}
    assert search.best_score_ > 0.85
