"""Puts liblakeio.so into the wheel: the one that LAKEIO_LIBRARY names, or a newly compiled one."""

import os
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit(
                "lakeio has no editable install. Run ./build.sh native, then set PYTHONPATH=python "
                "and LAKEIO_LIBRARY=dist/liblakeio.so."
            )
        library = _prebuilt_library() or _compile_library(Path(self.root))
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["force_include"][str(library)] = "lakeio/liblakeio.so"
        build_data["pure_python"] = False
        # ctypes ties the wheel to a platform, but not to a version of Python.
        build_data["tag"] = f"py3-none-{platform}"


def _prebuilt_library() -> Path | None:
    name = os.environ.get("LAKEIO_LIBRARY")
    if not name:
        return None
    if not Path(name).is_file():
        raise SystemExit(f"LAKEIO_LIBRARY names {name}, which is not a file.")
    return Path(name).resolve()


def _compile_library(root: Path) -> Path:
    compiler = shlex.split(os.environ.get("CC") or "cc")[0]
    remedies = {
        "go": "install Go 1.26 or later from https://go.dev/dl",
        compiler: "install a C compiler (apt install build-essential, or dnf install gcc)",
    }
    missing = [
        f"{tool} is not on the PATH: {remedy}."
        for tool, remedy in remedies.items()
        if not shutil.which(tool)
    ]
    if missing:
        alternative = "Or set LAKEIO_LIBRARY to a liblakeio.so that is already built."
        raise SystemExit("\n".join(["Cannot compile lakeio's library.", *missing, alternative]))

    library = root / ".build" / "native" / "liblakeio.so"
    subprocess.run(["bash", root / "scripts" / "compile-library.sh", library], check=True)
    return library
