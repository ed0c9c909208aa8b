"""The description of the machine in the header of a file of records."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from joblib import cpu_count

from dendsom_avalanche.kernels.devices import gpu_name
from dendsom_avalanche.runner.keys import library_versions


@cache
def describe_machine(device: str = "cpu") -> dict[str, Any]:
    from llvmlite.binding import get_host_cpu_name

    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "version": version("dendsom-avalanche"),
        "python": platform.python_version(),
        "libraries": library_versions(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": next(names, None) or platform.processor(),
        "architecture": get_host_cpu_name(),  # A virtual machine may hide the model name.
        "cores": cpu_count(),
        "gpu": gpu_name() if device == "cuda" else None,
    }
