"""scikit-learn estimators. They need neither torch nor Avalanche."""

from dendsom_avalanche.learners.batch_som import BatchSOM
from dendsom_avalanche.learners.class_means import FeCAM, NearestClassMean
from dendsom_avalanche.learners.dynamic import DynamicCompetitive, DynamicGNG, DynamicSOM
from dendsom_avalanche.learners.lda import StreamingLDA
from dendsom_avalanche.learners.loading import load_model
from dendsom_avalanche.learners.pmi import PMIClassifier
from dendsom_avalanche.learners.pooled import PooledSOMClassifier
from dendsom_avalanche.learners.random_features import KLDA, RanPAC
from dendsom_avalanche.learners.som import RSOM, SOM, DendSOM

__all__ = [
    "KLDA",
    "RSOM",
    "SOM",
    "BatchSOM",
    "DendSOM",
    "DynamicCompetitive",
    "DynamicGNG",
    "DynamicSOM",
    "FeCAM",
    "NearestClassMean",
    "PMIClassifier",
    "PooledSOMClassifier",
    "RanPAC",
    "StreamingLDA",
    "load_model",
]
