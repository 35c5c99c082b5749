"""The device, its number format and its memory."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
import torch
from accelerate import Accelerator

from tercet.core.errors import InputError
from tercet.modeling.settings import Precision

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h

LESS_MEMORY = (
    "Use a smaller model or --batch-size, train less of it (--train-layers N, --adapter qlora), "
    "or set gradient_checkpointing=true."
)


@cache
def _accelerator() -> Accelerator:
    """Only a whole accelerator reads all that ``accelerate launch`` has set."""
    accelerator = Accelerator()
    if accelerator.mixed_precision not in ("no", "bf16"):
        raise InputError(
            f"accelerate is set to {accelerator.mixed_precision}, which Tercet does not train in.",
            "Launch with --mixed_precision no.",
        )
    return accelerator


def device() -> torch.device:
    return torch.device(_accelerator().device)


def processes() -> int:
    return int(_accelerator().num_processes)


@cache
def _has_bf16() -> bool:
    """Emulated, bf16 is slower than fp32."""
    if device().type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device().type != "cpu" or sys.platform != "linux":
        return False
    flags = Path("/proc/cpuinfo").read_text(errors="replace").split()
    return "avx512_bf16" in flags or "amx_bf16" in flags


def computes_in_bf16(precision: Precision, *, training: bool) -> bool:
    """A CPU predicts in fp32 always, so that an item's result does not depend on its batch."""
    if device().type == "cpu" and not training:
        return False
    return precision == "bf16" or (precision == "auto" and _has_bf16())


def number_format(precision: Precision, *, training: bool) -> torch.autocast:
    wanted = computes_in_bf16(precision, training=training)
    return torch.autocast(device().type, dtype=torch.bfloat16, enabled=wanted)


def reuse_freed_memory() -> None:
    """Stop glibc from handing each step's tensors back to the system and faulting them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 1 << 30)


def free_memory(place: torch.device) -> int:
    """Return the bytes that can still be had, within a container's limit."""
    if place.type == "cuda":
        spare = torch.cuda.memory_reserved(place) - torch.cuda.memory_allocated(place)
        return torch.cuda.mem_get_info(place)[0] + spare
    free = psutil.virtual_memory().available
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.is_file() and (most := limit.read_text().strip()).isdecimal():
        free = min(free, int(most) - psutil.Process().memory_info().rss)
    return free


def require_memory(needed: float, purpose: str) -> None:
    """Stop with a message now, where the system would kill the process without one later."""
    if needed > (free := free_memory(device())):
        raise InputError(
            f"{purpose} needs at least {needed / 2**30:,.1f} GiB of memory, and "
            f"{free / 2**30:,.1f} GiB is free on {device()}.",
            LESS_MEMORY,
        )


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = ("out of memory", "allocate memory", "not enough memory")
        if isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs):
            raise InputError(f"The memory of {device()} ran out.", LESS_MEMORY) from error
        raise
