package io.lakeio;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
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
  private ByteBuffer offsets = Memory.heap(Integer.BYTES).putInt(0);
  private ByteBuffer values = Memory.heap(0);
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
    nextValue(Layout.BYTE, Byte.BYTES).put(value);
  }

  public void appendShort(short value) {
    nextValue(Layout.SHORT, Short.BYTES).putShort(value);
  }

  public void appendInt(int value) {
    nextValue(Layout.INT, Integer.BYTES).putInt(value);
  }

  public void appendLong(long value) {
    nextValue(Layout.LONG, Long.BYTES).putLong(value);
  }

  public void appendFloat(float value) {
    nextValue(Layout.FLOAT, Float.BYTES).putFloat(value);
  }

  public void appendDouble(double value) {
    nextValue(Layout.DOUBLE, Double.BYTES).putDouble(value);
  }

  /** Appends a decimal as its digits without the point, at the column's scale. */
  public void appendUnscaledLong(long digits) {
    nextValue(Layout.DECIMAL, 2 * Long.BYTES).putLong(digits).putLong(digits >> 63);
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
    long high = digits.shiftRight(Long.SIZE).longValue();
    nextValue(Layout.DECIMAL, 2 * Long.BYTES).putLong(digits.longValue()).putLong(high);
  }

  /** Appends a binary value, or a string as UTF-8. */
  public void appendBytes(byte[] bytes, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    if (layout != Layout.FIXED) {
      nextValue(Layout.BYTES, length).put(bytes, offset, length);
      appendOffset(values.position());
    } else if (length == field.type().length()) {
      nextValue(Layout.FIXED, length).put(bytes, offset, length);
    } else {
      throw refusal("cannot hold a value of " + length + " bytes");
    }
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
      values = withRoom(values, width);
      for (int i = 0; i < width; i++) {
        values.put((byte) 0);
      }
      weight.bytes += width;
    }
    size++;
  }

  private ByteBuffer nextValue(Layout wanted, int bytes) {
    expect(wanted);
    if (values.remaining() < bytes) {
      values = withRoom(values, bytes);
    }
    size++;
    return values;
  }

  private void appendOffset(int end) {
    if (!offsets.hasRemaining()) {
      offsets = withRoom(offsets, Integer.BYTES);
    }
    offsets.putInt(end);
  }

  private int lastOffset() {
    return offsets.getInt(offsets.position() - Integer.BYTES);
  }

  private ByteBuffer withRoom(ByteBuffer buffer, int bytes) {
    if (buffer.remaining() >= bytes) {
      return buffer;
    }
    long needed = (long) buffer.position() + bytes;
    if (needed > MAX_BYTES) {
      throw refusal("cannot hold more than 2 GiB for one row");
    }
    long capacity = Math.min(MAX_BYTES, Math.max(needed, 2L * buffer.capacity()));
    return Memory.heap((int) capacity).put(buffer.flip());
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
        return new long[] {validity, exportBytes(offsets, memory)};
      case BYTES:
        return new long[] {validity, exportBytes(offsets, memory), exportBytes(values, memory)};
      default:
        return new long[] {validity, exportBytes(values, memory)};
    }
  }

  private long exportBits(BitSet bits, Memory memory) {
    return memory.words(Arrays.copyOf(bits.toLongArray(), size / Long.SIZE + 1));
  }

  @SuppressWarnings("ByteBufferBackingArray") // Memory.heap allocates every buffer here.
  private static long exportBytes(ByteBuffer buffer, Memory memory) {
    return memory.copy(buffer.array(), buffer.position());
  }

  void clear() {
    size = 0;
    nulls.clear();
    booleans.clear();
    offsets.position(Integer.BYTES);
    values.clear();
    for (ColumnBuilder child : children) {
      child.clear();
    }
  }
}
