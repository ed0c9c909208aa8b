"""Finds a model on the Hugging Face Hub or in a folder, without importing its library."""

import json
import os
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any

from tqdm import tqdm

from dendsom_avalanche.data.inputs import Modality
from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.registry import Encoder

LIBRARIES = ("pillow", "sentence-transformers", "timm", "torchvision", "transformers")

_VERSION = 1  # Raise it whenever this package changes any model's features beyond rounding.
# Weights, configurations and vocabularies: no pickles, and no code.
_PATTERNS: dict[str, Any] = {
    "allow_patterns": ["*.safetensors", "*.json", "*.txt", "*.model"],
    "ignore_patterns": [".*", "coreml/*", "onnx/*", "openvino/*"],
}
_MODULES = "huggingface_hub", "sentence_transformers", "timm", "transformers"


class _DownloadBar(tqdm):
    """It appears on a terminal after two seconds, so a model that is there shows none."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"leave": False, "disable": None})

    def display(self, *arguments: Any, **options: Any) -> bool:
        return self.format_dict["elapsed"] > 2 and super().display(*arguments, **options)


def locate(name: str) -> Path:
    """Return the model's folder. A model of the Hub is downloaded if it is missing."""
    if not all(map(find_spec, _MODULES)):
        raise InputError('--features needs an extra: pip install ".[features]" in the checkout')
    from huggingface_hub import snapshot_download

    if (folder := Path(name).expanduser()).is_dir():
        return Path(os.path.normpath(folder.absolute()))
    if folder.exists() or name.count("/") > 1 or name.startswith((".", "/", "~")):
        raise InputError(f"the model {name} is not a folder")
    try:
        # One connection: a very long HF_HUB_ETAG_TIMEOUT overflows on each further one.
        return Path(snapshot_download(name, max_workers=1, tqdm_class=_DownloadBar, **_PATTERNS))
    except Exception as error:
        cause = shorten(one_line(error), 160)
        raise InputError(
            f"cannot get the model {name} from the Hugging Face Hub; check its whole name, as in "
            f"timm/resnet18.a1_in1k, and the network, or give its folder ({cause})"
        ) from error


def declare(name: str, folder: Path, modality: Modality) -> Encoder:
    from huggingface_hub.utils import filter_repo_objects

    paths = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    files = list(filter_repo_objects(paths, **_PATTERNS))
    if not {"config.json", "modules.json"} & {*files}:
        raise InputError(f"the model {name} has no config.json")
    if not any(file.endswith(".safetensors") for file in files):
        raise InputError(f"the model {name} has no safetensors weights, and pickles are not read")
    build = partial(_build, folder, files, modality)
    return Encoder(
        name=name,
        modality=modality,
        files=[folder / f for f in files],
        build=build,
        version=_VERSION,
    )


def _build(folder: Path, files: list[str], modality: Modality, device: str) -> Callable[..., Any]:
    # The libraries see only the files that were hashed, so they cannot fall back on a pickle.
    with TemporaryDirectory() as links:
        for file in files:
            Path(links, file).parent.mkdir(parents=True, exist_ok=True)
            Path(links, file).symlink_to(folder / file)
        load = resolve_name(f"{__package__}.{_library(Path(links))}_models:load")
        return load(Path(links), modality, device)


def _library(folder: Path) -> str:
    if (folder / "modules.json").exists():
        return "sentence"
    config = json.loads((folder / "config.json").read_bytes())
    if "model_type" in config and config["model_type"] != "timm_wrapper":
        return "transformers"
    if "architecture" not in config:
        raise InputError("it is no model of timm, transformers or sentence-transformers")
    return "timm"
