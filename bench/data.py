"""The contest's rows, made from a seed, with the right answers worked out beside them.

A base of 10M rows is followed by ten commits of 2M, each shuffled, and half of it known keys. Each
commit is stored twice: as an Arrow file, which writers load, and as PyArrow's snappy Parquet.
"""

import json
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench.checksum import checksum

Integers = NDArray[np.int64]

_SEED = 2022
_REVISION = 1  # rises when the rows change, so that no stale cache is used
_COMMITS = 10
_BATCH_ROWS = 65536
_NULL = -1
_FIRST_NAMES = 700
_LAST_NAMES = 1000


@dataclass(frozen=True)
class Dataset:
    """`answers` has the checksums of "base", "unmerged", "deduplicate" and "aggregation"."""

    arrow_files: list[str]
    parquet_files: list[str]
    answers: dict[str, list[int]]


@dataclass(frozen=True)
class _Commit:
    """The part of a commit that the merge rules depend on."""

    keys: Integers
    requests: Integers
    names: Integers


def dataset(cache: Path, scale: float) -> Dataset:
    # The checksum's hash may change with Polars.
    folder = cache / f"data-{scale:g}-r{_REVISION}-polars{version('polars')}"
    answers = folder / "answers.json"
    if not answers.exists():
        print(f"Generating the data in {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        answers.write_text(json.dumps(_generate(folder, scale)))
    return Dataset(
        arrow_files=sorted(str(path) for path in folder.glob("*.arrow")),
        parquet_files=sorted(str(path) for path in folder.glob("*.parquet")),
        answers=json.loads(answers.read_text()),
    )


def _generate(folder: Path, scale: float) -> dict[str, list[int]]:
    random = np.random.default_rng(_SEED)
    commits = _plan_commits(random, half_commit=max(1, round(1_000_000 * scale)))
    last_commit, total_requests, last_name = _fold(commits)
    maker = _RowMaker(random)

    sums: dict[str, list[tuple[int, int]]] = {"unmerged": [], "deduplicate": [], "aggregation": []}
    for number, commit in enumerate(commits):
        rows = maker.rows(commit)
        with pa.ipc.new_file(folder / f"{number:02}.arrow", rows.schema) as writer:
            writer.write_table(rows, max_chunksize=_BATCH_ROWS)
        pq.write_table(rows, folder / f"{number:02}.parquet", compression="snappy")

        wins = last_commit[commit.keys] == number
        keys, winners = commit.keys[wins], rows.filter(wins)
        folded = (
            winners.drop_columns(["requests", "name"])
            .append_column("requests", pa.array(total_requests[keys]))
            .append_column("name", maker.names(last_name[keys]))
        )
        sums["unmerged"].append(checksum([rows]))
        sums["deduplicate"].append(checksum([winners]))
        sums["aggregation"].append(checksum([folded]))

    sums["base"] = sums["unmerged"][:1]
    return {
        name: [sum(rows for rows, _ in parts), sum(total for _, total in parts) % 2**64]
        for name, parts in sums.items()
    }


def _plan_commits(random: np.random.Generator, half_commit: int) -> list[_Commit]:
    known = 10 * half_commit
    all_keys = [np.arange(known)]
    for _ in range(_COMMITS):
        old = random.choice(known, half_commit, replace=False)
        all_keys.append(random.permutation(np.append(old, np.arange(known, known + half_commit))))
        known += half_commit

    commits = []
    for keys in all_keys:
        names = random.integers(0, _FIRST_NAMES * _LAST_NAMES, len(keys))
        names[random.random(len(keys)) < 0.2] = _NULL
        commits.append(_Commit(keys, random.integers(1, 1000, len(keys)), names))
    return commits


def _fold(commits: list[_Commit]) -> tuple[Integers, Integers, Integers]:
    """For each key: its last commit, its total of requests and its last name that is not NULL."""
    size = commits[-1].keys.max() + 1
    last_commit, total_requests = np.zeros(size, np.int64), np.zeros(size, np.int64)
    last_name = np.full(size, _NULL)
    for number, commit in enumerate(commits):
        last_commit[commit.keys] = number
        total_requests[commit.keys] += commit.requests
        named = commit.names != _NULL
        last_name[commit.keys[named]] = commit.names[named]
    return last_commit, total_requests, last_name


class _RowMaker:
    """Spells rows from vocabularies of about the sizes that fake-data generators have."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._first_names = self._words(_FIRST_NAMES, 2)
        self._last_names = self._words(_LAST_NAMES, 3)
        self._cities = self._words(20_000, 4)
        self._jobs = _join(" ", self._words(640, 4), self._words(640, 3))
        self._hosts = pa.array([f"{r}-{n:02}" for r in ("db", "web", "srv") for n in range(100)])
        self._domains = pc.utf8_lower(self._last_names)
        self._endings = pa.array(["com", "net", "org", "info"])
        self._octets = pa.array([str(n) for n in range(256)])
        self._triples = pa.array([f"{n:03}" for n in range(1000)])
        self._quads = pa.array([f"{n:04}" for n in range(10_000)])

    def rows(self, commit: _Commit) -> pa.Table:
        def pick(*vocabularies: pa.Array) -> list[pa.Array]:
            size = len(commit.keys)
            return [v.take(self._random.integers(0, len(v), size)) for v in vocabularies]

        return pa.table(
            {
                "uuid": _uuids(commit.keys),
                "ip": _join(".", *pick(*[self._octets] * 4)),
                "hostname": _join(".", *pick(self._hosts, self._domains, self._endings)),
                "requests": commit.requests.astype(np.int32),
                "name": self.names(commit.names),
                "city": pick(self._cities)[0],
                "job": pick(self._jobs)[0],
                "phonenum": _join("-", *pick(self._triples, self._triples, self._quads)),
            }
        )

    def names(self, numbers: Integers) -> pa.Array:
        first = self._first_names.take(pa.array(numbers % _FIRST_NAMES, mask=numbers == _NULL))
        return _join(" ", first, self._last_names.take(np.abs(numbers) // _FIRST_NAMES))

    def _words(self, count: int, length: int) -> pa.Array:
        syllables = pa.array([c + v for c in "bdfghklmnprstvz" for v in [*"aeiou", "an", "er"]])
        parts = [syllables.take(self._random.integers(0, 105, count)) for _ in range(length)]
        return pc.utf8_capitalize(_join("", *parts))


def _join(separator: str, *parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, separator)


def _scramble(numbers: Integers) -> NDArray[np.uint64]:
    """SplitMix64, which is one to one, so that different keys never share a UUID."""
    mixed = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def _uuids(keys: Integers) -> pa.Array:
    bits = np.stack([_scramble(2 * keys), _scramble(2 * keys + 1)], axis=1)
    digits = np.frombuffer(bits.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    text = np.full((len(keys), 36), ord("-"), np.uint8)
    for dashes, (start, end) in enumerate([(0, 8), (8, 12), (12, 16), (16, 20), (20, 32)]):
        text[:, start + dashes : end + dashes] = digits[:, start:end]
    offsets = np.arange(0, text.size + 1, 36, dtype=np.int32)
    return pa.StringArray.from_buffers(len(keys), pa.py_buffer(offsets), pa.py_buffer(text))
