package io.lakeio;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Reads a column straight from its Arrow buffers. {@link Type.Kind} says which getter suits dates
 * and times. The value of a NULL row is arbitrary.
 */
public final class Column {
  /** The batch that owns the buffers; null if they are on the heap. */
  private final Batch batch;

  private final Field field;
  private final Layout layout;
  private final int size;

  // The buffers cover only this column's rows. Those that the layout lacks are null.
  private final ByteBuffer validity;
  private final ByteBuffer offsets;
  private final ByteBuffer values;
  private final List<Column> children = new ArrayList<>();

  /** The bit of row 0 in the first byte of a bitmap. */
  private final int firstBit;

  /** The stored offset of row 0. */
  private final int firstOffset;

  /** Views {@code size} rows of an Arrow array, after its first {@code skip}. */
  Column(Batch batch, Field field, long array, long skip, int size) {
    Type type = field.type();
    long first = ArrowArrays.offset(array) + skip;
    this.batch = batch;
    this.field = field;
    this.layout = Layout.of(type);
    this.size = size;
    firstBit = (int) (first % Byte.SIZE);
    validity = bitmap(ArrowArrays.buffer(array, 0), first, size);
    offsets = layout.hasOffsets() ? offsets(ArrowArrays.buffer(array, 1), first, size) : null;
    firstOffset = offsets == null ? 0 : offsets.getInt(0);
    int span = offsets == null ? 0 : offsets.getInt(size * Integer.BYTES) - firstOffset;

    switch (layout) {
      case BOOLEAN:
        values = bitmap(ArrowArrays.buffer(array, 1), first, size);
        break;
      case BYTES:
        values = Memory.view(ArrowArrays.buffer(array, 2) + firstOffset, span);
        break;
      case STRUCT:
        values = null;
        viewChildren(array, first, size);
        break;
      case REPEATED:
        values = null;
        if (type.kind() == Type.Kind.MAP) {
          long entries = ArrowArrays.child(array, 0);
          viewChildren(entries, ArrowArrays.offset(entries) + firstOffset, span);
        } else {
          viewChildren(array, firstOffset, span);
        }
        break;
      default:
        long width = layout.width(type);
        values = Memory.view(ArrowArrays.buffer(array, 1) + first * width, size * width);
    }
  }

  private Column(Column original) {
    batch = null;
    field = original.field;
    layout = original.layout;
    size = original.size;
    firstBit = original.firstBit;
    firstOffset = original.firstOffset;
    validity = toHeap(original.validity);
    offsets = toHeap(original.offsets);
    values = toHeap(original.values);
    original.children.forEach(child -> children.add(new Column(child)));
  }

  private void viewChildren(long parent, long skip, int count) {
    for (Field child : field.type().children()) {
      long array = ArrowArrays.child(parent, children.size());
      children.add(new Column(batch, child, array, skip, count));
    }
  }

  private static ByteBuffer bitmap(long address, long first, int size) {
    if (address == 0 || size == 0) {
      return null;
    }
    long bits = first % Byte.SIZE + size;
    return Memory.view(address + first / Byte.SIZE, (bits + Byte.SIZE - 1) / Byte.SIZE);
  }

  /** An empty array may have no offsets buffer. */
  private static ByteBuffer offsets(long address, long first, int size) {
    return size == 0
        ? Memory.heap(Integer.BYTES)
        : Memory.view(address + first * Integer.BYTES, (size + 1L) * Integer.BYTES);
  }

  private static ByteBuffer toHeap(ByteBuffer buffer) {
    return buffer == null ? null : Memory.heap(buffer.capacity()).put(buffer.duplicate()).rewind();
  }

  public Field field() {
    return field;
  }

  /** The number of rows. */
  public int size() {
    return size;
  }

  /** Copies the column to the heap, where it outlives its batch and any thread may read it. */
  public Column copy() {
    checkReadable();
    return new Column(this);
  }

  public boolean isNull(int row) {
    check(row, layout);
    return validity != null && !bit(validity, row);
  }

  public boolean getBoolean(int row) {
    check(row, Layout.BOOLEAN);
    return bit(values, row);
  }

  public byte getByte(int row) {
    check(row, Layout.BYTE);
    return values.get(row);
  }

  public short getShort(int row) {
    check(row, Layout.SHORT);
    return values.getShort(row * Short.BYTES);
  }

  public int getInt(int row) {
    check(row, Layout.INT);
    return values.getInt(row * Integer.BYTES);
  }

  public long getLong(int row) {
    check(row, Layout.LONG);
    return values.getLong(row * Long.BYTES);
  }

  public float getFloat(int row) {
    check(row, Layout.FLOAT);
    return values.getFloat(row * Float.BYTES);
  }

  public double getDouble(int row) {
    check(row, Layout.DOUBLE);
    return values.getDouble(row * Double.BYTES);
  }

  /** The digits of a decimal without its point. They must fit a long, as 18 always do. */
  public long getUnscaledLong(int row) {
    check(row, Layout.DECIMAL);
    long low = values.getLong(row * 2 * Long.BYTES);
    if (values.getLong((row * 2 + 1) * Long.BYTES) != low >> 63) {
      throw Layout.wrongAccessor(field.name(), field.type());
    }
    return low;
  }

  public BigDecimal getDecimal(int row) {
    check(row, Layout.DECIMAL);
    byte[] bigEndian = new byte[2 * Long.BYTES];
    for (int i = 0; i < bigEndian.length; i++) {
      bigEndian[i] = values.get((row + 1) * bigEndian.length - 1 - i);
    }
    return new BigDecimal(new BigInteger(bigEndian), field.type().scale());
  }

  /** Copies one string or binary value. {@link #bytes} avoids an allocation for each. */
  public byte[] getBytes(int row) {
    check(row, layout == Layout.FIXED ? layout : Layout.BYTES);
    return Memory.bytes(values.duplicate().limit(offset(row + 1)).position(offset(row)));
  }

  public String getString(int row) {
    return new String(getBytes(row), UTF_8);
  }

  /** Copies all string or binary values to one array, for use with {@link #offset}. */
  public byte[] bytes() {
    checkReadable();
    if (layout != Layout.BYTES && layout != Layout.FIXED) {
      throw Layout.wrongAccessor(field.name(), field.type());
    }
    return Memory.bytes(values);
  }

  /**
   * Where a row's value starts: in {@link #bytes}, or in the children of a list or a map. It ends
   * at {@code offset(row + 1)}.
   */
  public int offset(int row) {
    checkReadable();
    Objects.checkIndex(row, size + 1);
    if (layout == Layout.FIXED) {
      return row * field.type().length();
    }
    if (offsets == null) {
      throw Layout.wrongAccessor(field.name(), field.type());
    }
    return offsets.getInt(row * Integer.BYTES) - firstOffset;
  }

  /** A list's elements, a map's keys (0) and values (1), or a member of a struct. */
  public Column child(int index) {
    return children.get(index);
  }

  private boolean bit(ByteBuffer bitmap, int row) {
    int index = firstBit + row;
    return (bitmap.get(index >>> 3) & (1 << (index & 7))) != 0;
  }

  private void check(int row, Layout wanted) {
    checkReadable();
    Objects.checkIndex(row, size);
    if (layout != wanted) {
      throw Layout.wrongAccessor(field.name(), field.type());
    }
  }

  private void checkReadable() {
    if (batch != null) {
      batch.checkReadable();
    }
  }
}
