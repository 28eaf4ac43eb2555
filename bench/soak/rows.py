"""The rows of each commit, made from its number, and the tables that they must lead to."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.runner import TaskFailed

Integers = NDArray[np.int64]

# The options that make the two tables differ.
TABLES: dict[str, dict[str, str]] = {
    "latest": {},
    "totals": {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"},
}
SCHEMA = pa.schema(
    {"id": pa.int64(), "commit": pa.int64(), "amount": pa.int64(), "note": pa.string()}
)

_SEED = 3600
_NOTES = 1 << 18
_COMMITS_PER_TURNOVER = 200


class Stream:
    """Commit 0 has every key, and each later one a random 200th of them."""

    def __init__(self, keys: int) -> None:
        self.keys = keys
        self.commit_rows = max(1, keys // _COMMITS_PER_TURNOVER)
        digits = np.random.default_rng(_SEED).bytes(16 * _NOTES).hex()
        self._notes = pa.array([digits[i : i + 32] for i in range(0, len(digits), 32)])

    def draw(self, commit: int) -> tuple[Integers, Integers]:
        """Returns a commit's keys and amounts."""
        random = np.random.default_rng([_SEED, commit])
        ids = random.choice(self.keys, self.commit_rows if commit else self.keys, replace=False)
        return ids, random.integers(1, 1000, len(ids))

    def notes(self, ids: Integers, commits: Integers) -> pa.Array:
        return self._notes.take((ids * 7919 + commits * 104_729) % _NOTES)

    def rows(self, commit: int) -> pa.Table:
        ids, amounts = self.draw(commit)
        commits = np.full(len(ids), commit)
        return pa.table([ids, commits, amounts, self.notes(ids, commits)], schema=SCHEMA)


class Model:
    """What one table must hold, as arrays by key."""

    def __init__(self, stream: Stream, table: str) -> None:
        self._stream = stream
        self._sums = TABLES[table].get("merge-engine") == "aggregation"
        self._applied = -1
        self._commits = np.zeros(stream.keys, np.int64)
        self._amounts = np.zeros(stream.keys, np.int64)

    def check(self, rows: pa.Table, acknowledged: int) -> None:
        """Requires the rows of whole commits, up to the acknowledged one or a later one."""
        ids, commits = rows["id"].to_numpy(), rows["commit"].to_numpy()
        if not np.array_equal(np.sort(ids), np.arange(self._stream.keys)):
            raise TaskFailed(f"wrong answer: {len(ids)} rows do not have each key once")
        newest = int(commits.max())
        if newest < max(acknowledged, self._applied):
            raise TaskFailed(f"wrong answer: the commits after {newest} are missing")
        self._advance(newest)
        if not (
            np.array_equal(commits, self._commits[ids])
            and np.array_equal(rows["amount"].to_numpy(), self._amounts[ids])
            and pc.all(
                pc.equal(rows["note"], self._stream.notes(ids, commits)), skip_nulls=False
            ).as_py()
        ):
            raise TaskFailed(f"wrong answer: the values are not those of commit {newest}")

    def _advance(self, through: int) -> None:
        for commit in range(self._applied + 1, through + 1):
            ids, amounts = self._stream.draw(commit)
            self._commits[ids] = commit
            self._amounts[ids] = self._amounts[ids] + amounts if self._sums else amounts
        self._applied = through
