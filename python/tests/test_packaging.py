"""The package installs and runs outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest

from rows import ROOT

# The first install from source compiles the library, and all that it depends on.
pytestmark = pytest.mark.timeout(1200)

PROGRAM = """
import lakeio, pyarrow as pa
assert "site-packages" in lakeio.__file__
table = lakeio.connect("lake").create_table("t", pa.table({"id": [0], "n": [0]}), primary_key="id")
table.write(pa.table({"id": [1, 1], "n": [1, 2]}))
print(table.scan().to_arrow().to_pylist())
"""


def run(*command, cwd, env=None):
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def succeed(*command, cwd, env=None):
    done = run(*command, cwd=cwd, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def without(*names):
    return {name: value for name, value in os.environ.items() if name not in names}


def build_wheel(folder):
    return [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]


def install_and_run(requirement, folder):
    """Installs into a new environment, and runs there with no Go and no variable of ours."""
    python = folder / "venv" / "bin" / "python"
    succeed(sys.executable, "-m", "venv", "--without-pip", folder / "venv", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    env = without("LAKEIO_LIBRARY", "PYTHONPATH")
    succeed(*pip, requirement, f"pyarrow=={version('pyarrow')}", cwd=folder, env=env)
    printed = succeed(python, "-c", PROGRAM, cwd=folder, env={"PATH": str(python.parent)})
    assert printed.strip() == "[{'id': 1, 'n': 2}]"
    scan = ["lakeio", "--warehouse", "lake", "scan", "t", "--format", "csv"]
    assert succeed(*scan, cwd=folder, env={"PATH": str(python.parent)}) == "id,n\n1,2\n"


def test_the_wheel_carries_the_library_and_the_command(tmp_path):
    succeed(*build_wheel(tmp_path), cwd=tmp_path)
    (wheel,) = tmp_path.glob("lakeio-*-py3-none-linux_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"lakeio/liblakeio.so", "lakeio/py.typed"} <= set(archive.namelist())
    install_and_run(wheel, tmp_path)


def test_install_from_a_git_url(tmp_path):
    # A repository of the working tree, so that what is tested is not only what is committed.
    source = tmp_path / "source"
    listed = succeed(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        succeed(*git, *arguments, cwd=source)
    install_and_run(f"git+file://{source}", tmp_path)


def test_a_build_names_the_missing_tools(tmp_path):
    env = without("LAKEIO_LIBRARY", "CC") | {"PATH": str(tmp_path)}
    done = run(*build_wheel(tmp_path), cwd=tmp_path, env=env)
    assert done.returncode != 0
    assert "go is not on the PATH: install Go" in done.stdout + done.stderr
    assert "cc is not on the PATH: install a C compiler" in done.stdout + done.stderr


def test_build_sh_names_the_missing_tools(tmp_path):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    env = {"PATH": str(tmp_path)}
    done = run(shutil.which("bash"), ROOT / "build.sh", "demo", cwd=tmp_path, env=env)
    assert done.returncode == 1
    for tool in ("go", "cc", "javac", "mvn", "python3"):
        assert f"{tool} is not on the PATH; install" in done.stderr
