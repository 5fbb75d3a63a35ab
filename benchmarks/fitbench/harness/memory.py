"""The extra memory of one call, native allocations included.

`ru_maxrss` will not do: it cannot be reset, and a child inherits it. Linux's own high-water
mark can be. Elsewhere nothing is reported.
"""

import ctypes
import gc
import re
from pathlib import Path


def reset_peak() -> int | None:
    """Start a measurement. Returns the bytes now resident."""
    gc.collect()
    # Freed memory that malloc keeps would be reused without ever showing.
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _status("VmRSS")


def peak_mb_since(resident: int | None) -> float | None:
    return None if resident is None else max(_status("VmHWM") - resident, 0) / 1e6


def _status(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
