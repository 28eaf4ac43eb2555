package io.lakeio;

import static java.util.stream.Collectors.joining;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** The type of a column. It is immutable. */
public final class Type implements Serializable {
  private static final long serialVersionUID = 1L;

  /** A type without its parameters. */
  public enum Kind {
    BOOLEAN,
    INT8,
    INT16,
    INT32,
    INT64,
    FLOAT,
    DOUBLE,
    DECIMAL,
    STRING,
    BINARY,
    FIXED,
    /** An int: days since 1970. */
    DATE,
    /** Ticks since midnight: an int of milliseconds, or else a long. */
    TIME,
    /** A long: ticks since 1970. */
    TIMESTAMP,
    LIST,
    MAP,
    STRUCT
  }

  /** The length of a tick of a time or a timestamp. */
  public enum Unit {
    MILLIS,
    MICROS,
    NANOS
  }

  public static final Type BOOLEAN = plain(Kind.BOOLEAN);
  public static final Type INT8 = plain(Kind.INT8);
  public static final Type INT16 = plain(Kind.INT16);
  public static final Type INT32 = plain(Kind.INT32);
  public static final Type INT64 = plain(Kind.INT64);
  public static final Type FLOAT = plain(Kind.FLOAT);
  public static final Type DOUBLE = plain(Kind.DOUBLE);
  public static final Type STRING = plain(Kind.STRING);
  public static final Type BINARY = plain(Kind.BINARY);
  public static final Type DATE = plain(Kind.DATE);

  private final Kind kind;

  /** The digits of a decimal, or the bytes of a fixed binary. */
  private final int size;

  private final int scale;
  private final Unit unit;
  private final String zone;
  private final List<Field> children;

  private Type(Kind kind, int size, int scale, Unit unit, String zone, List<Field> children) {
    this.kind = kind;
    this.size = size;
    this.scale = scale;
    this.unit = unit;
    this.zone = Objects.requireNonNull(zone);
    this.children = List.copyOf(children);
  }

  private static Type plain(Kind kind) {
    return nested(kind, List.of());
  }

  private static Type nested(Kind kind, List<Field> children) {
    return new Type(kind, 0, 0, null, "", children);
  }

  public static Type decimal(int precision, int scale) {
    return new Type(Kind.DECIMAL, precision, scale, null, "", List.of());
  }

  /** Binary values that all have this length. */
  public static Type fixed(int length) {
    return new Type(Kind.FIXED, length, 0, null, "", List.of());
  }

  public static Type time(Unit unit) {
    return new Type(Kind.TIME, 0, 0, Objects.requireNonNull(unit), "", List.of());
  }

  /** A wall clock if the zone is empty, or else an instant. */
  public static Type timestamp(Unit unit, String zone) {
    return new Type(Kind.TIMESTAMP, 0, 0, Objects.requireNonNull(unit), zone, List.of());
  }

  public static Type list(Field element) {
    return nested(Kind.LIST, List.of(element));
  }

  /** A map, whose key is never NULL. */
  public static Type map(Field key, Field value) {
    return nested(Kind.MAP, List.of(key.withNullable(false), value));
  }

  public static Type struct(List<Field> members) {
    return nested(Kind.STRUCT, members);
  }

  public Kind kind() {
    return kind;
  }

  /** The digits of a decimal; 0 for other types. */
  public int precision() {
    return kind == Kind.DECIMAL ? size : 0;
  }

  /** The digits after the point of a decimal; 0 for other types. */
  public int scale() {
    return scale;
  }

  /** The bytes of a fixed binary; 0 for other types. */
  public int length() {
    return kind == Kind.FIXED ? size : 0;
  }

  /** The unit of a time or a timestamp; null for other types. */
  public Unit unit() {
    return unit;
  }

  /** The zone of a timestamp that is an instant; empty otherwise. */
  public String zone() {
    return zone;
  }

  /** A list's element, a map's key and value, or a struct's members. */
  public List<Field> children() {
    return children;
  }

  @Override
  public boolean equals(Object other) {
    if (!(other instanceof Type)) {
      return false;
    }
    Type that = (Type) other;
    return kind == that.kind
        && size == that.size
        && scale == that.scale
        && unit == that.unit
        && zone.equals(that.zone)
        && children.equals(that.children);
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, size, scale, unit, zone, children);
  }

  @Override
  public String toString() {
    String name = kind.name().toLowerCase(Locale.ROOT);
    switch (kind) {
      case DECIMAL:
        return name + "(" + size + ", " + scale + ")";
      case FIXED:
        return name + "(" + size + ")";
      case TIME:
      case TIMESTAMP:
        String tick = unit.name().toLowerCase(Locale.ROOT);
        return name + "(" + tick + (zone.isEmpty() ? "" : ", " + zone) + ")";
      case LIST:
      case MAP:
      case STRUCT:
        return children.stream().map(Field::toString).collect(joining(", ", name + "<", ">"));
      default:
        return name;
    }
  }
}
