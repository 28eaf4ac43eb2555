package io.lakeio;

import java.io.Serializable;

/** Identifies a table and one version of its columns, across processes and renames. */
public final class TableRef implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String id;
  private final String name;
  private final long schemaVersion;

  TableRef(String id, String name, long schemaVersion) {
    this.id = id;
    this.name = name;
    this.schemaVersion = schemaVersion;
  }

  public String id() {
    return id;
  }

  /** The name that the table had, for messages. */
  public String name() {
    return name;
  }

  /** Counts the changes to the table's definition from 1. */
  public long schemaVersion() {
    return schemaVersion;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TableRef
        && id.equals(((TableRef) other).id)
        && schemaVersion == ((TableRef) other).schemaVersion;
  }

  @Override
  public int hashCode() {
    return 31 * id.hashCode() + Long.hashCode(schemaVersion);
  }

  @Override
  public String toString() {
    return name;
  }
}
