package io.lakeio;

/** A failure, whose class says what kind. The message names the cause and the remedy. */
public abstract class LakeException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  static final int OK = 0;

  private LakeException(String message) {
    super(message);
  }

  /** Maps {@code enum lakeio_code}. */
  static LakeException of(int code, String message) {
    switch (code) {
      case 1:
        return new InvalidInput(message);
      case 2:
        return new NotFound(message);
      case 3:
        return new AlreadyExists(message);
      case 4:
        return new Conflict(message);
      case 5:
        return new CommitUnknown(message);
      case 6:
        return new SnapshotExpired(message);
      case 7:
        return new Corrupt(message);
      case 8:
        return new StorageError(message);
      case 9:
        return new Cancelled(message);
      case 11:
        return new Forked(message);
      default:
        return new Internal(message);
    }
  }

  /** A bad argument, option, row or handle. */
  public static final class InvalidInput extends LakeException {
    private static final long serialVersionUID = 1L;

    public InvalidInput(String message) {
      super(message);
    }
  }

  /** No such database, table, snapshot or file. */
  public static final class NotFound extends LakeException {
    private static final long serialVersionUID = 1L;

    public NotFound(String message) {
      super(message);
    }
  }

  /** The name is taken. */
  public static final class AlreadyExists extends LakeException {
    private static final long serialVersionUID = 1L;

    public AlreadyExists(String message) {
      super(message);
    }
  }

  /** Another operation came first. Nothing was committed. */
  public static final class Conflict extends LakeException {
    private static final long serialVersionUID = 1L;

    public Conflict(String message) {
      super(message);
    }
  }

  /** The commit may have landed. Commit the same staged writes again. */
  public static final class CommitUnknown extends LakeException {
    private static final long serialVersionUID = 1L;

    public CommitUnknown(String message) {
      super(message);
    }
  }

  /** The snapshot is no longer kept. */
  public static final class SnapshotExpired extends LakeException {
    private static final long serialVersionUID = 1L;

    public SnapshotExpired(String message) {
      super(message);
    }
  }

  /** A file or the catalog is damaged. */
  public static final class Corrupt extends LakeException {
    private static final long serialVersionUID = 1L;

    public Corrupt(String message) {
      super(message);
    }
  }

  /** The disk, the object store or the database failed or refused. */
  public static final class StorageError extends LakeException {
    private static final long serialVersionUID = 1L;

    public StorageError(String message) {
      super(message);
    }
  }

  /** An interrupt or a close ended the call. */
  public static final class Cancelled extends LakeException {
    private static final long serialVersionUID = 1L;

    public Cancelled(String message) {
      super(message);
    }
  }

  /** A bug in lakeio. Only this call or object failed. */
  public static final class Internal extends LakeException {
    private static final long serialVersionUID = 1L;

    public Internal(String message) {
      super(message);
    }
  }

  /** The process is a forked child. */
  public static final class Forked extends LakeException {
    private static final long serialVersionUID = 1L;

    public Forked(String message) {
      super(message);
    }
  }
}
