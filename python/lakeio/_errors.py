"""One exception class for each code of lakeio.h."""


class LakeError(Exception):
    """The base of every error that lakeio raises."""


class InvalidInput(LakeError):
    """An argument, option or row is bad, or the object is closed."""


class NotFound(LakeError):
    """There is no such database, table, snapshot or file."""


class AlreadyExists(LakeError):
    """The name is taken."""


class Conflict(LakeError):
    """Another operation came first. Nothing was committed."""


class CommitUnknown(LakeError):
    """The commit may or may not have landed."""


class SnapshotExpired(LakeError):
    """The snapshot is no longer kept."""


class Corrupt(LakeError):
    """A file or the catalog is damaged."""


class StorageError(LakeError):
    """The disk, the object store or the database failed or refused."""


class Cancelled(LakeError):
    """The lake, table or writer was closed during the call."""


class Internal(LakeError):
    """A bug in lakeio, or a broken installation."""


class Forked(LakeError):
    """The process was forked from one that had already used lakeio."""


_BY_CODE: dict[int, type[LakeError]] = {
    1: InvalidInput,
    2: NotFound,
    3: AlreadyExists,
    4: Conflict,
    5: CommitUnknown,
    6: SnapshotExpired,
    7: Corrupt,
    8: StorageError,
    9: Cancelled,
    10: Internal,
    11: Forked,
}

# Tracebacks and pickles then carry the public name.
for _class in (LakeError, *_BY_CODE.values()):
    _class.__module__ = "lakeio"


def error_for(code: int, message: bytes) -> LakeError:
    kind = _BY_CODE.get(code, LakeError)
    # A stream's message starts with its class, which the exception already shows.
    return kind(message.decode(errors="replace").removeprefix(f"{kind.__name__}: "))
