"""Where models run."""

import torch

from napari_dental.errors import DentalError


def choose_device(name: str | None = None) -> torch.device:
    """Return the named device; by default CUDA, else MPS, else the CPU."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, present in available.items() if present]
    if name in (None, "auto"):
        return torch.device(usable[0])
    numbered = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in usable + numbered:
        raise DentalError(f"device '{name}' is not available; use {' or '.join(usable + numbered)}")
    return torch.device(name)


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether a GPU ran out of memory; MPS has no exception class for it."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


def trains_in_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has bfloat16 in hardware; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
