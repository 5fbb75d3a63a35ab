"""What a result depends on besides its data and settings. None of it names a person or a host."""

import platform
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

from ..cache import digest

PACKAGE = Path(__file__).parents[1]
_CORE = ("fitbench", "numpy", "scipy", "scikit-learn", "pandas", "threadpoolctl")


def describe_environment(pools: list[dict[str, Any]]) -> dict[str, Any]:
    """`hash` also covers every installed package and the harness's own code."""
    installed = _installed()
    facts = {
        "cpu": _cpu(),
        "cores": cores(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "os": f"{platform.system()} {platform.release().partition('-')[0]} {platform.machine()}",
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "packages": {name: installed[name] for name in _CORE if name in installed},
        "blas": sorted(pool["name"] for pool in pools if pool["api"] == "blas"),
    }
    return facts | {"hash": digest(facts, sorted(installed.items()), _own_code())}


def cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if sys.platform == "linux" else psutil.cpu_count() or 1


def thread_pools() -> list[dict[str, Any]]:
    """Every BLAS and OpenMP pool in this process."""
    words = ("internal_api", "version", "architecture")
    return [
        {
            "name": " ".join(pool[word] for word in words if pool.get(word)),
            "api": pool["user_api"],
            "threads": pool["num_threads"],
        }
        for pool in threadpool_info()
    ]


@cache
def library_folders() -> tuple[str, ...]:
    """Where Python keeps code that has a version."""
    own = [sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib", "platstdlib")]
    return (*site.getsitepackages(), site.getusersitepackages(), *own)


def anonymous(text: str, folders: Iterable[Path | None] = ()) -> str:
    """`text` with this machine's folders taken out of its paths."""
    known = [*library_folders(), PACKAGE.parent, Path.cwd(), *filter(None, folders)]
    for folder in sorted(map(str, known), key=len, reverse=True):
        if folder != "/":
            text = text.replace(f"{folder}/", "")
    home = str(Path.home())
    return text if home == "/" else re.sub(rf"{re.escape(home)}\b", "~", text)


def anonymous_path(path: Path) -> str:
    """The path from the current folder or from home; else only the file's name."""
    path = path.absolute()
    home, here = Path.home(), Path.cwd()
    if path.is_relative_to(here) and (here == home or not home.is_relative_to(here)):
        return str(path.relative_to(here))
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else path.name


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*:\s*(.+)", info.read_text()) if info.exists() else []
    return str(names[0] if names else platform.processor() or platform.machine())


def _installed() -> dict[str, str]:
    # From the folders' names: parsing each package's metadata takes longer than a small run.
    records = (p for folder in reversed(sys.path) for p in Path(folder).glob("*.dist-info"))
    parts = (record.stem.partition("-") for record in records)
    return {name.replace("_", "-").lower(): version for name, _, version in parts}


def _own_code() -> str:
    folders = (PACKAGE / name for name in ("backends", "harness", "inputs", "problems"))
    return digest([path.read_bytes() for folder in folders for path in sorted(folder.glob("*.py"))])
