"""Fetches the peers' jars from Maven Central, when a chosen contender first needs them."""

import re
import subprocess
import sys
from pathlib import Path

from bench.places import CACHE
from bench.task import NotRun

_FOLDER = CACHE / "jars"
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"


def fetch(artifact: str) -> Path:
    """Takes group:name:version, or group:name:version:jar:classifier."""
    _, name, version, *rest = artifact.split(":")
    jar = _FOLDER / f"{'-'.join([name, version, *rest[1:]])}.jar"
    if jar.exists():
        return jar

    print(f"  fetching {artifact}", file=sys.stderr)
    # An interrupted copy must not pass for the jar.
    partial = _FOLDER / "partial"
    partial.mkdir(parents=True, exist_ok=True)
    (partial / jar.name).unlink(missing_ok=True)
    command = ["mvn", "-B", "-q", _COPY, f"-Dartifact={artifact}", f"-DoutputDirectory={partial}"]
    done = subprocess.run(command, cwd=partial, capture_output=True, text=True)
    if done.returncode:
        is_absent = re.search("Could not find artifact|was not found in", done.stdout)
        cause = "the Maven repository does not serve it" if is_absent else done.stdout.strip()[:400]
        raise NotRun(f"{artifact}: {cause}")
    return (partial / jar.name).rename(jar)
