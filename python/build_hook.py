"""Puts liblakeio.so and the lakeio command into the wheel.

They are the library that LAKEIO_LIBRARY names and the command beside it, or newly compiled ones.
"""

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
        library = _prebuilt_library() or _compile(Path(self.root))
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["force_include"][str(library)] = "lakeio/liblakeio.so"
        command = library.with_name("lakeio")
        if command.is_file():
            # The binary itself is the script, so no interpreter starts before it.
            build_data["shared_scripts"][str(command)] = "lakeio"
        else:
            self.app.display_warning(f"There is no {command}, so the wheel will lack the command.")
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


def _compile(root: Path) -> Path:
    """Returns the library, which has the command beside it."""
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
    outputs = {"compile-library.sh": library, "compile-command.sh": library.with_name("lakeio")}
    for script, output in outputs.items():
        subprocess.run(["bash", root / "scripts" / script, output], check=True)
    return library
