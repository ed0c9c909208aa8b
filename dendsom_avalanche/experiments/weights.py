"""What `--save-models` keeps of a trained strategy."""

from typing import Any

import numpy as np
import torch
from avalanche.training.templates import SupervisedTemplate

from dendsom_avalanche.learners.archive import is_savable


def model_of(strategy: SupervisedTemplate) -> Any:
    """Return one of our learners, or named tensors, or None if it would take a pickle."""
    if (classifier := getattr(strategy, "classifier", None)) is not None:
        if is_savable(classifier):
            return classifier
        if hasattr(classifier, "partial_fit"):
            return _fitted_attributes(classifier)
    weights = strategy.model.state_dict()
    return weights if weights and all(map(torch.is_tensor, weights.values())) else None


def _fitted_attributes(classifier: Any) -> dict[str, torch.Tensor] | None:
    """By scikit-learn's convention, what is learnt has a public name that ends in an underscore."""
    values: dict[str, Any] = {}
    for name, value in getattr(classifier, "__dict__", {}).items():
        if name.endswith("_") and not name.startswith("_") and not isinstance(value, str | None):
            is_layers = isinstance(value, list) and all(isinstance(v, np.ndarray) for v in value)
            values |= (
                {f"{name}.{i}": v for i, v in enumerate(value)} if is_layers else {name: value}
            )
    try:
        weights = {name: torch.as_tensor(value) for name, value in values.items()}
    except RuntimeError, TypeError, ValueError:
        return None
    return weights if weights.keys() - {"classes_", "n_features_in_"} else None
