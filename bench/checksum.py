"""A checksum of rows that depends on neither their order nor their layout in memory."""

from collections.abc import Iterable
from typing import Any

_SLICE_ROWS = 1 << 20


def checksum(parts: Iterable[Any]) -> tuple[int, int]:
    """Returns the count and the summed hashes of the rows of Arrow tables or Polars frames."""
    # Imported late, so that Polars' threads and memory are not in the others' measurements.
    import polars as pl

    rows = total = 0
    for part in parts:
        for start in range(0, len(part), _SLICE_ROWS):
            frame = pl.DataFrame(part.slice(start, _SLICE_ROWS))
            frame = frame.select(sorted(frame.columns)).cast({"requests": pl.Int64})
            rows += len(frame)
            total += int(frame.hash_rows(seed=1).to_numpy().sum())
    return rows, total % 2**64
