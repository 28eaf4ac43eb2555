package io.lakeio;

import static java.util.stream.Collectors.toList;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Boxed values for tests. Binaries are Base64, structs are lists, and maps are lists of pairs. */
final class Values {
  private Values() {}

  static Object read(Column column, int row) {
    if (column.isNull(row)) {
      return null;
    }
    Type type = column.field().type();
    switch (Layout.of(type)) {
      case BOOLEAN:
        return column.getBoolean(row);
      case BYTE:
        return column.getByte(row);
      case SHORT:
        return column.getShort(row);
      case INT:
        return column.getInt(row);
      case LONG:
        return column.getLong(row);
      case FLOAT:
        return column.getFloat(row);
      case DOUBLE:
        return column.getDouble(row);
      case DECIMAL:
        return column.getDecimal(row);
      case BYTES:
      case FIXED:
        return type.equals(Type.STRING) ? column.getString(row) : base64(column.getBytes(row));
      case STRUCT:
        return readChildren(column, row);
      default:
        return IntStream.range(column.offset(row), column.offset(row + 1))
            .mapToObj(i -> readChildren(column, i))
            .collect(toList());
    }
  }

  private static List<Object> readChildren(Column column, int row) {
    return IntStream.range(0, column.field().type().children().size())
        .mapToObj(i -> read(column.child(i), row))
        .collect(toList());
  }

  /** Appends a random value, and returns it as {@link #read} would. */
  static Object appendRandom(ColumnBuilder column, Random random) {
    if (column.field().nullable() && random.nextInt(5) == 0) {
      column.appendNull();
      return null;
    }
    Type type = column.field().type();
    long number = type.kind() == Type.Kind.TIME ? random.nextInt(86_400_000) : random.nextLong();
    switch (Layout.of(type)) {
      case BOOLEAN:
        column.appendBoolean(number < 0);
        return number < 0;
      case BYTE:
        column.appendByte((byte) number);
        return (byte) number;
      case SHORT:
        column.appendShort((short) number);
        return (short) number;
      case INT:
        column.appendInt((int) number);
        return (int) number;
      case LONG:
        column.appendLong(number);
        return number;
      case FLOAT:
        column.appendFloat(number / 7f);
        return number / 7f;
      case DOUBLE:
        column.appendDouble(number / 7d);
        return number / 7d;
      case DECIMAL:
        BigInteger digits = new BigInteger(3 * type.precision(), random);
        BigDecimal decimal = new BigDecimal(number < 0 ? digits.negate() : digits, type.scale());
        column.appendDecimal(decimal);
        return decimal;
      case BYTES:
      case FIXED:
        return appendBytes(column, random);
      default:
        return appendNested(column, random);
    }
  }

  private static String appendBytes(ColumnBuilder column, Random random) {
    Type type = column.field().type();
    if (type.equals(Type.STRING)) {
      String text = "é\0😀".repeat(random.nextInt(3));
      column.appendString(text);
      return text;
    }
    byte[] bytes = new byte[type.equals(Type.BINARY) ? random.nextInt(9) : type.length()];
    random.nextBytes(bytes);
    column.appendBytes(bytes, 0, bytes.length);
    return base64(bytes);
  }

  private static Object appendNested(ColumnBuilder column, Random random) {
    Type type = column.field().type();
    boolean struct = type.kind() == Type.Kind.STRUCT;
    List<Object> entries = new ArrayList<>();
    for (int left = struct ? 1 : random.nextInt(4); left > 0; left--) {
      entries.add(
          IntStream.range(0, type.children().size())
              .mapToObj(i -> appendRandom(column.child(i), random))
              .collect(toList()));
    }
    column.endNested();
    return struct ? entries.get(0) : entries;
  }

  private static String base64(byte[] bytes) {
    return Base64.getEncoder().encodeToString(bytes);
  }
}
