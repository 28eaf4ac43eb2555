package io.lakeio;

import static java.lang.invoke.MethodHandles.byteArrayViewVarHandle;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.VarHandle;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;

/**
 * Appends values to a column of a {@link Writer} or of {@link Keys}. {@link Type.Kind} says which
 * method suits dates and times. For a list, a map or a struct, append to its children and call
 * {@link #endNested}.
 *
 * <p>The buffers have Arrow's layout but live on the heap, and are copied out once for each batch.
 * So they need no direct-memory allowance, and closing a writer cannot free them under an append.
 */
public final class ColumnBuilder {
  /** Arrow's offsets have 32 bits, and an array cannot be quite that long. */
  private static final int MAX_BYTES = Integer.MAX_VALUE - 8;

  // These spare each value a ByteBuffer's checks of position, byte order and scope.
  private static final VarHandle SHORTS = byteArrayViewVarHandle(short[].class, LITTLE_ENDIAN);
  private static final VarHandle INTS = byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);
  private static final VarHandle LONGS = byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);

  /** Estimates the part of a batch that its row count does not bound. */
  static final class Weight {
    long bytes;
  }

  private final Field field;
  private final String path;
  private final Weight weight;
  private final Layout layout;
  private final ColumnBuilder[] children;

  private final BitSet nulls = new BitSet();
  private final BitSet booleans = new BitSet();
  private byte[] offsets = new byte[Integer.BYTES];
  private byte[] values = new byte[0];
  private int valuesEnd;
  private int size;

  ColumnBuilder(Field field, String path, Weight weight) {
    this.field = field;
    this.path = path;
    this.weight = weight;
    this.layout = Layout.of(field.type());
    List<Field> parts = field.type().children();
    String prefix = path.isEmpty() ? "" : path + ".";
    children = new ColumnBuilder[parts.size()];
    Arrays.setAll(
        children, i -> new ColumnBuilder(parts.get(i), prefix + parts.get(i).name(), weight));
  }

  public Field field() {
    return field;
  }

  /** A list's elements, a map's keys (0) and values (1), or a member of a struct. */
  public ColumnBuilder child(int index) {
    return children[index];
  }

  public void appendNull() {
    nulls.set(size);
    appendEmpty();
  }

  public void appendBoolean(boolean value) {
    expect(Layout.BOOLEAN);
    booleans.set(size++, value);
  }

  public void appendByte(byte value) {
    int at = nextValue(Layout.BYTE, Byte.BYTES);
    values[at] = value;
  }

  public void appendShort(short value) {
    int at = nextValue(Layout.SHORT, Short.BYTES);
    SHORTS.set(values, at, value);
  }

  public void appendInt(int value) {
    int at = nextValue(Layout.INT, Integer.BYTES);
    INTS.set(values, at, value);
  }

  public void appendLong(long value) {
    int at = nextValue(Layout.LONG, Long.BYTES);
    LONGS.set(values, at, value);
  }

  public void appendFloat(float value) {
    int at = nextValue(Layout.FLOAT, Float.BYTES);
    INTS.set(values, at, Float.floatToRawIntBits(value));
  }

  public void appendDouble(double value) {
    int at = nextValue(Layout.DOUBLE, Double.BYTES);
    LONGS.set(values, at, Double.doubleToRawLongBits(value));
  }

  /** Appends a decimal as its digits without the point, at the column's scale. */
  public void appendUnscaledLong(long digits) {
    putDecimal(digits, digits >> 63);
  }

  /** Appends a decimal, refusing one that would have to be rounded. */
  public void appendDecimal(BigDecimal value) {
    expect(Layout.DECIMAL);
    int scale = field.type().scale();
    if (value.scale() > scale && value.stripTrailingZeros().scale() > scale) {
      throw refusal("cannot hold " + value + " without rounding it");
    }
    BigInteger digits = value.setScale(scale).unscaledValue();
    if (digits.bitLength() >= 2 * Long.SIZE) {
      throw refusal("cannot hold " + value);
    }
    putDecimal(digits.longValue(), digits.shiftRight(Long.SIZE).longValue());
  }

  /** Appends a binary value, or a string as UTF-8. */
  public void appendBytes(byte[] bytes, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    int at;
    if (layout != Layout.FIXED) {
      expect(Layout.BYTES);
      at = reserve(length);
      appendOffset(valuesEnd);
      size++;
    } else if (length == field.type().length()) {
      at = nextValue(Layout.FIXED, length);
    } else {
      throw refusal("cannot hold a value of " + length + " bytes");
    }
    System.arraycopy(bytes, offset, values, at, length);
    weight.bytes += length;
  }

  public void appendString(String value) {
    byte[] bytes = Memory.utf8(value);
    appendBytes(bytes, 0, bytes.length);
  }

  /** Ends a list, a map or a struct that is made of what its children got since the last one. */
  public void endNested() {
    if (layout == Layout.STRUCT) {
      checkChildren(size + 1);
    } else {
      expect(Layout.REPEATED);
      int end = children[0].size;
      checkChildren(end);
      if (field.type().kind() == Type.Kind.MAP && !children[0].nulls.isEmpty()) {
        throw refusal("cannot hold a NULL key");
      }
      weight.bytes += (long) Long.BYTES * (end - lastOffset());
      appendOffset(end);
    }
    size++;
  }

  /** Fills the place of a NULL, or of a NULL struct's member that is not nullable itself. */
  private void appendEmpty() {
    if (layout.hasOffsets()) {
      appendOffset(lastOffset());
    } else if (layout == Layout.STRUCT) {
      for (ColumnBuilder child : children) {
        child.nulls.set(child.size, child.field.nullable());
        child.appendEmpty();
      }
    } else {
      int width = layout.width(field.type());
      int at = reserve(width);
      Arrays.fill(values, at, at + width, (byte) 0);
      weight.bytes += width;
    }
    size++;
  }

  /** Returns where the value goes. This may replace {@code values}, so read that afterwards. */
  private int nextValue(Layout wanted, int bytes) {
    expect(wanted);
    int start = reserve(bytes);
    size++;
    return start;
  }

  private int reserve(int bytes) {
    int start = valuesEnd;
    if (bytes > values.length - start) {
      values = grown(values, (long) start + bytes);
    }
    valuesEnd = start + bytes;
    return start;
  }

  /** Ends the next value, before {@code size} counts it. */
  private void appendOffset(int end) {
    long needed = (size + 2L) * Integer.BYTES;
    if (needed > offsets.length) {
      offsets = grown(offsets, needed);
    }
    INTS.set(offsets, (size + 1) * Integer.BYTES, end);
  }

  private int lastOffset() {
    return (int) INTS.get(offsets, size * Integer.BYTES);
  }

  private void putDecimal(long low, long high) {
    int at = nextValue(Layout.DECIMAL, 2 * Long.BYTES);
    LONGS.set(values, at, low);
    LONGS.set(values, at + Long.BYTES, high);
  }

  private byte[] grown(byte[] buffer, long needed) {
    if (needed > MAX_BYTES) {
      throw refusal("cannot hold more than 2 GiB for one row");
    }
    return Arrays.copyOf(buffer, (int) Math.min(MAX_BYTES, Math.max(needed, 2L * buffer.length)));
  }

  private void expect(Layout wanted) {
    if (layout != wanted) {
      throw Layout.wrongAccessor(path, field.type());
    }
  }

  private LakeException refusal(String problem) {
    return new LakeException.InvalidInput(
        "column \"" + path + "\", of type " + field.type() + ", " + problem);
  }

  int size() {
    return size;
  }

  void checkChildren(int expected) {
    for (ColumnBuilder child : children) {
      if (child.size != expected) {
        throw child.refusal(
            "has " + child.size + " values for " + expected + " rows: append one for each row");
      }
    }
  }

  /** Returns the address of a copy as an Arrow array, which lives as long as the memory. */
  long export(Memory memory) {
    long[] parts = Arrays.stream(children).mapToLong(child -> child.export(memory)).toArray();
    if (field.type().kind() == Type.Kind.MAP) {
      long entries = ArrowArrays.write(lastOffset(), 0, new long[1], parts, memory);
      parts = new long[] {entries};
    }
    return ArrowArrays.write(size, nulls.cardinality(), exportBuffers(memory), parts, memory);
  }

  private long[] exportBuffers(Memory memory) {
    long validity = 0;
    if (!nulls.isEmpty()) {
      BitSet valid = (BitSet) nulls.clone();
      valid.flip(0, size);
      validity = exportBits(valid, memory);
    }
    switch (layout) {
      case STRUCT:
        return new long[] {validity};
      case BOOLEAN:
        return new long[] {validity, exportBits(booleans, memory)};
      case REPEATED:
        return new long[] {validity, exportOffsets(memory)};
      case BYTES:
        return new long[] {validity, exportOffsets(memory), memory.copy(values, valuesEnd)};
      default:
        return new long[] {validity, memory.copy(values, valuesEnd)};
    }
  }

  private long exportBits(BitSet bits, Memory memory) {
    return memory.words(Arrays.copyOf(bits.toLongArray(), size / Long.SIZE + 1));
  }

  private long exportOffsets(Memory memory) {
    return memory.copy(offsets, (size + 1) * Integer.BYTES);
  }

  void clear() {
    size = 0;
    nulls.clear();
    booleans.clear();
    valuesEnd = 0;
    for (ColumnBuilder child : children) {
      child.clear();
    }
  }
}
