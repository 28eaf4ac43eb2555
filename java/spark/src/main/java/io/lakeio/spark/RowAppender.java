package io.lakeio.spark;

import io.lakeio.ColumnBuilder;
import io.lakeio.LakeException;
import io.lakeio.Type;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.expressions.UnsafeMapData;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Copies Spark's rows into column builders, whose types must be those that the rows' Spark types
 * convert to. The library casts from there to the types of a table.
 *
 * <p>Spark's getters wrap each string, decimal and nested value in a new object. Nearly all rows
 * are in its "unsafe" format, so those are read in place instead: the 8-byte slot of such a value
 * holds its offset from the start of the row or array in the high half, and its size in the low.
 */
final class RowAppender {
  /** The unsafe format keeps a decimal of up to this many digits in its slot. */
  private static final int COMPACT_DIGITS = 18;

  private static final long MICROS_PER_DAY = TimeUnit.DAYS.toMicros(1);

  private final int[] ordinals;
  private final Appender[] columns;

  /** Takes the first columns of each row, in order. */
  RowAppender(IntFunction<ColumnBuilder> builders, int columns) {
    this(builders, IntStream.range(0, columns).toArray());
  }

  /** Gives builder {@code i} the column {@code ordinals[i]} of each row. */
  RowAppender(IntFunction<ColumnBuilder> builders, int[] ordinals) {
    this.ordinals = ordinals.clone();
    this.columns = new Appender[ordinals.length];
    Arrays.setAll(columns, i -> new Appender(builders.apply(i), ""));
  }

  /** Appends one value to each builder. The caller ends the row. */
  void append(InternalRow row) {
    if (row instanceof UnsafeRow unsafe) {
      for (int i = 0; i < columns.length; i++) {
        columns[i].appendUnsafe(
            unsafe, ordinals[i], unsafe.getBaseObject(), unsafe.getBaseOffset());
      }
    } else {
      for (int i = 0; i < columns.length; i++) {
        columns[i].append(row, ordinals[i]);
      }
    }
  }

  /** Appends the values of one column, or of one part of a nested column. */
  private static final class Appender {
    private final ColumnBuilder out;
    private final String path;
    private final Type type;
    private final Type.Kind kind;
    private final Appender[] children;

    // Views that are pointed at one value after another.
    private final UnsafeRow struct;
    private final UnsafeArrayData list = new UnsafeArrayData();
    private final UnsafeMapData map = new UnsafeMapData();

    private byte[] scratch = new byte[0];

    Appender(ColumnBuilder out, String prefix) {
      this.out = out;
      path = prefix + out.field().name();
      type = out.field().type();
      kind = type.kind();
      children = new Appender[type.children().size()];
      Arrays.setAll(children, i -> new Appender(out.child(i), path + "."));
      struct = new UnsafeRow(children.length);
    }

    /** Appends a value of a row or an array in the unsafe format, which starts at this address. */
    void appendUnsafe(SpecializedGetters from, int at, Object base, long start) {
      if (from.isNullAt(at)) {
        out.appendNull();
        return;
      }
      switch (kind) {
        case STRING, BINARY, DECIMAL, LIST, MAP, STRUCT -> {
          long slot = from.getLong(at);
          if (kind == Type.Kind.DECIMAL && type.precision() <= COMPACT_DIGITS) {
            out.appendUnscaledLong(slot);
          } else if (kind == Type.Kind.DECIMAL && (int) slot > Long.BYTES) {
            appendValue(from, at);
          } else {
            appendInPlace(base, start + (slot >> Integer.SIZE), (int) slot);
          }
        }
        default -> appendValue(from, at);
      }
    }

    private void appendInPlace(Object base, long address, int size) {
      switch (kind) {
        case DECIMAL -> {
          // Big-endian two's complement, whose first byte brings the sign.
          long digits = Platform.getByte(base, address);
          for (int i = 1; i < size; i++) {
            digits = (digits << Byte.SIZE) | (Platform.getByte(base, address + i) & 0xff);
          }
          out.appendUnscaledLong(digits);
        }
        case LIST -> {
          list.pointTo(base, address, size);
          appendList(list);
        }
        case MAP -> {
          map.pointTo(base, address, size);
          appendMap(map);
        }
        case STRUCT -> {
          struct.pointTo(base, address, size);
          for (int i = 0; i < children.length; i++) {
            children[i].appendUnsafe(struct, i, base, address);
          }
          out.endNested();
        }
        default -> appendBytes(base, address, size);
      }
    }

    void append(SpecializedGetters from, int at) {
      if (from.isNullAt(at)) {
        out.appendNull();
      } else {
        appendValue(from, at);
      }
    }

    private void appendValue(SpecializedGetters from, int at) {
      switch (kind) {
        case BOOLEAN -> out.appendBoolean(from.getBoolean(at));
        case INT8 -> out.appendByte(from.getByte(at));
        case INT16 -> out.appendShort(from.getShort(at));
        case INT32, DATE -> out.appendInt(from.getInt(at));
        case INT64, TIMESTAMP -> out.appendLong(from.getLong(at));
        case TIME -> appendTime(from.getLong(at));
        case FLOAT -> out.appendFloat(from.getFloat(at));
        case DOUBLE -> out.appendDouble(from.getDouble(at));
        case DECIMAL -> appendDecimal(from.getDecimal(at, type.precision(), type.scale()));
        case STRING -> {
          UTF8String text = from.getUTF8String(at);
          appendBytes(text.getBaseObject(), text.getBaseOffset(), text.numBytes());
        }
        case BINARY, FIXED -> {
          byte[] bytes = from.getBinary(at);
          out.appendBytes(bytes, 0, bytes.length);
        }
        case LIST -> appendList(from.getArray(at));
        case MAP -> appendMap(from.getMap(at));
        case STRUCT -> {
          InternalRow members = from.getStruct(at, children.length);
          for (int i = 0; i < children.length; i++) {
            children[i].append(members, i);
          }
          out.endNested();
        }
      }
    }

    /** Spark holds a time of day as an interval, which can be longer than a day, or negative. */
    private void appendTime(long micros) {
      if (micros < 0 || micros >= MICROS_PER_DAY) {
        throw new LakeException.InvalidInput(
            "column \"%s\" holds times of day, and %s is not between 0 and 24 hours"
                .formatted(path, Duration.of(micros, ChronoUnit.MICROS)));
      }
      out.appendLong(micros);
    }

    private void appendDecimal(Decimal value) {
      if (value.scale() == type.scale() && value.precision() <= COMPACT_DIGITS) {
        out.appendUnscaledLong(value.toUnscaledLong());
      } else {
        out.appendDecimal(value.toJavaBigDecimal());
      }
    }

    private void appendList(ArrayData elements) {
      children[0].appendAll(elements);
      out.endNested();
    }

    private void appendMap(MapData entries) {
      children[0].appendAll(entries.keyArray());
      children[1].appendAll(entries.valueArray());
      out.endNested();
    }

    private void appendAll(ArrayData values) {
      int count = values.numElements();
      if (values instanceof UnsafeArrayData unsafe) {
        for (int i = 0; i < count; i++) {
          appendUnsafe(unsafe, i, unsafe.getBaseObject(), unsafe.getBaseOffset());
        }
      } else {
        for (int i = 0; i < count; i++) {
          append(values, i);
        }
      }
    }

    private void appendBytes(Object base, long address, int size) {
      if (base instanceof byte[] bytes) {
        out.appendBytes(bytes, (int) (address - Platform.BYTE_ARRAY_OFFSET), size);
        return;
      }
      // Spark's pages are arrays of longs, or off the heap.
      if (scratch.length < size) {
        scratch = new byte[Math.max(size, 2 * scratch.length)];
      }
      Platform.copyMemory(base, address, scratch, Platform.BYTE_ARRAY_OFFSET, size);
      out.appendBytes(scratch, 0, size);
    }
  }
}
