package io.lakeio;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** A column, or a part of a nested column. It is immutable. */
public final class Field implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String name;
  private final Type type;
  private final boolean nullable;
  private final Map<String, String> metadata;

  Field(String name, Type type, boolean nullable, Map<String, String> metadata) {
    this.name = Objects.requireNonNull(name);
    this.type = Objects.requireNonNull(type);
    this.nullable = nullable;
    this.metadata = Map.copyOf(metadata);
  }

  /** A nullable field without metadata. */
  public static Field of(String name, Type type) {
    return new Field(name, type, true, Map.of());
  }

  public Field withNullable(boolean nullable) {
    return new Field(name, type, nullable, metadata);
  }

  /** Adds an entry of Arrow field metadata, which the table keeps. */
  public Field withMetadata(String key, String value) {
    Map<String, String> more = new HashMap<>(metadata);
    more.put(key, value);
    return new Field(name, type, nullable, more);
  }

  public String name() {
    return name;
  }

  public Type type() {
    return type;
  }

  public boolean nullable() {
    return nullable;
  }

  public Map<String, String> metadata() {
    return metadata;
  }

  @Override
  public boolean equals(Object other) {
    if (!(other instanceof Field)) {
      return false;
    }
    Field that = (Field) other;
    return name.equals(that.name)
        && type.equals(that.type)
        && nullable == that.nullable
        && metadata.equals(that.metadata);
  }

  @Override
  public int hashCode() {
    return Objects.hash(name, type, nullable, metadata);
  }

  @Override
  public String toString() {
    return name + ": " + type + (nullable ? "" : " not null");
  }
}
