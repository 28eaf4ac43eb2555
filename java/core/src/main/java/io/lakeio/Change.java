package io.lakeio;

/** What a written row means. */
public enum Change {
  INSERT(0),
  /** A retraction of the row that an update replaces. */
  UPDATE_BEFORE(1),
  UPDATE_AFTER(2),
  /** A retraction. */
  DELETE(3),
  /** An explicit delete: the key starts afresh under every merge engine. */
  FORGET(4),
  /** An explicit update: this is the merged row, whatever came before. */
  SET(5);

  /** The number in {@code enum lakeio_change}. */
  final byte code;

  Change(int code) {
    this.code = (byte) code;
  }
}
