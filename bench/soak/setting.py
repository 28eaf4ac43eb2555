"""What the processes of one soak share: the lake, the clock and the journal."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

import lakeio
from bench.task import REGION, s3_keys


@dataclass(frozen=True)
class Setting:
    warehouse: str
    catalog: str
    keys: int
    seconds: int
    journal: Path
    began: float = 0  # on the monotonic clock, which all processes share

    @property
    def endpoint(self) -> str:
        return os.environ["LAKEIO_TEST_S3_ENDPOINT"]

    @property
    def retained_seconds(self) -> int:
        """Outlasts the gap between two samples, so that they see every snapshot."""
        return min(60, max(15, self.seconds // 10))

    def lake_options(self) -> dict[str, str]:
        access, secret = s3_keys()
        return {
            "s3.endpoint": self.endpoint,
            "s3.region": REGION,
            "s3.path-style-access": "true",
            "s3.access-key-id": access,
            "s3.secret-access-key": secret,
        }

    def connect(self) -> lakeio.Lake:
        return lakeio.connect(self.warehouse, catalog=self.catalog, options=self.lake_options())

    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def record(self, **figures: object) -> None:
        """Appends a line in one write, so that processes do not mix theirs."""
        with self.journal.open("a") as file:
            file.write(json.dumps({"at": round(self.elapsed(), 3), **figures}) + "\n")
