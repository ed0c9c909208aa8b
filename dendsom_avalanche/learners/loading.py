"""Loading of saved models."""

from os import PathLike
from pathlib import Path
from typing import BinaryIO

from dendsom_avalanche.errors import unknown
from dendsom_avalanche.learners import archive
from dendsom_avalanche.learners.batch_som import BatchSOM
from dendsom_avalanche.learners.class_means import FeCAM, NearestClassMean
from dendsom_avalanche.learners.dynamic import DynamicCompetitive, DynamicGNG, DynamicSOM
from dendsom_avalanche.learners.estimator import Estimator
from dendsom_avalanche.learners.lda import StreamingLDA
from dendsom_avalanche.learners.pixel_scale import PixelScale
from dendsom_avalanche.learners.pmi import PMIClassifier
from dendsom_avalanche.learners.pooled import PooledSOMClassifier
from dendsom_avalanche.learners.random_features import KLDA, RanPAC
from dendsom_avalanche.learners.som import RSOM, SOM, DendSOM
from dendsom_avalanche.learners.type_aliases import State
from dendsom_avalanche.preprocessing import Preprocessing

_QUANTIZERS = SOM, DendSOM, RSOM, DynamicCompetitive, DynamicSOM, DynamicGNG
_CLASSIFIERS = (
    PMIClassifier,
    PooledSOMClassifier,
    StreamingLDA,
    NearestClassMean,
    RanPAC,
    KLDA,
    FeCAM,
)
_LEARNERS = {cls.__name__: cls for cls in (*_QUANTIZERS, BatchSOM, *_CLASSIFIERS)}


def load_model(path: str | PathLike[str] | BinaryIO) -> Estimator:
    """Load a model that `save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str, path-like or binary file
        The .npz file, in the current format or an earlier one.

    Returns
    -------
    estimator
        The model, on which training can continue.

    Raises
    ------
    InputError
        If the file is not a saved model, is damaged or has a newer format.
    """
    return archive.read(Path(path) if isinstance(path, str | PathLike) else path, _make_learner)


def _make_learner(saved: State) -> Estimator:
    if saved["name"] not in _LEARNERS:
        raise unknown("learner", saved["name"], _LEARNERS)
    learner: Estimator = _LEARNERS[saved["name"]](**saved["parameters"])
    if saved["state"] is not None:
        learner._restore(saved["state"])
    if scale := saved.get("scale"):  # Format 1 has none.
        learner._scale = PixelScale(*scale)
    if preprocessing := saved.get("preprocessing"):
        learner.preprocessing_ = Preprocessing(*preprocessing)
    if saved["feature_names"] is not None:
        learner.feature_names_in_ = saved["feature_names"]
    return learner
