"""Whether there is a GPU that PyTorch can use. The driver is asked first, so a machine without one loads no torch."""

import ctypes
import warnings
from dataclasses import dataclass

from heartsay.errors import DeviceError
from heartsay_audio import first_line

# The first driver for each major version of CUDA.
_DRIVERS = {12: 525, 13: 580}


class NoGpuError(DeviceError):
    """There is no GPU to put right."""


@dataclass(frozen=True)
class Gpu:
    """A GPU that PyTorch can use."""

    name: str
    gigabytes: float
    cuda: str
    """The latest version that its driver runs."""


def driver_cuda() -> tuple[int, int] | None:
    """The latest version of CUDA that the NVIDIA driver runs, or None if there is no driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    if driver.cuDriverGetVersion(ctypes.byref(version := ctypes.c_int())):
        return None
    return version.value // 1000, version.value % 1000 // 10


def find_gpu() -> Gpu:
    """The first visible GPU. Raises `NoGpuError` if there is none, and `DeviceError` if it cannot be used."""
    if not (driver := driver_cuda()):
        raise NoGpuError("No NVIDIA driver is installed: install one to use a GPU.")
    import torch

    if not torch.version.cuda:
        raise DeviceError(f"torch {torch.__version__} is built without CUDA: install its CUDA build.")
    runs, needed = ".".join(map(str, driver)), int(torch.version.cuda.partition(".")[0])
    if driver[0] < needed:
        fix = f"update it to {_DRIVERS[needed]} or later" if needed in _DRIVERS else "update it"
        raise DeviceError(f"The NVIDIA driver runs CUDA {runs}, and torch needs CUDA {needed}: {fix}.")
    # torch gives its reasons as warnings.
    with warnings.catch_warnings(record=True) as reasons:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            if reasons:
                raise _not_started(reasons[0].message)
            raise NoGpuError("No NVIDIA GPU is visible: check nvidia-smi and CUDA_VISIBLE_DEVICES.")
        try:
            found = torch.cuda.get_device_properties(0)
        except RuntimeError as error:
            raise _not_started(error) from error
    oldest = min(int(name.partition("_")[2].rstrip("af")) for name in torch.cuda.get_arch_list())
    if 10 * found.major + found.minor < oldest:
        has = f"{found.name} has compute capability {found.major}.{found.minor}"
        raise DeviceError(f"The {has}, and torch needs {oldest / 10}: use a newer GPU.")
    return Gpu(found.name, found.total_memory / 1e9, runs)


def _not_started(cause: Exception | str) -> DeviceError:
    return DeviceError(f"CUDA does not start ({first_line(cause)}): check the driver with nvidia-smi.")
