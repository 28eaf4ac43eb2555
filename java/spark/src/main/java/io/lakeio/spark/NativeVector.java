package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.LakeException;
import io.lakeio.RawArray;
import io.lakeio.Type;
import java.lang.ref.Reference;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A column that Spark reads straight from its Arrow buffers.
 *
 * <p>No native address leaves this class, and every access to one is under the {@link BatchLease}.
 * A UTF8String is a bare pointer that an operator could keep, so strings point into one heap copy
 * of the column's text, made when the first is asked for. As with Spark's own vectors, the next
 * batch may overwrite that copy.
 *
 * <p>One final class serves all types, which lets the calls in Spark's generated code be inlined.
 */
final class NativeVector extends ColumnVector {
  private static final int DECIMAL_BYTES = 16;
  private static final int MAX_MARGIN = 1 << 20;

  private final BatchLease lease;
  private final String name;
  private final Type lakeType;
  private final boolean truncateNanos;

  /** Null unless the values are times or timestamps that are not in microseconds. */
  private final Type.Unit foreignUnit;

  /** The position of row 0 in the buffers. */
  private final long first;

  private final int size;
  private final long validity;

  /** The values, or the offsets of a type whose values vary in length. */
  private final long values;

  /** The bytes of strings and binaries. */
  private final long data;

  private final NativeVector[] children;

  private Text text;

  /** The array that held an earlier batch's text, or null. */
  private byte[] spare;

  /** Its final fields let threads share it without a lock. */
  private static final class Text {
    final byte[] bytes;
    final int firstOffset;

    Text(byte[] bytes, int firstOffset) {
      this.bytes = bytes;
      this.firstOffset = firstOffset;
    }
  }

  /** Views an array, leaving out the first {@code skip} values as a parent struct's offset asks. */
  NativeVector(
      BatchLease lease,
      Field field,
      DataType type,
      RawArray array,
      long skip,
      boolean truncateNanos) {
    super(type);
    this.lease = lease;
    this.name = field.name();
    this.lakeType = field.type();
    this.truncateNanos = truncateNanos;
    Type.Kind kind = lakeType.kind();
    foreignUnit = lakeType.unit() == Type.Unit.MICROS ? null : lakeType.unit();
    first = array.offset() + skip;
    size = (int) (array.length() - skip);
    validity = array.buffer(0);
    values = kind == Type.Kind.STRUCT ? 0 : array.buffer(1);
    data = kind == Type.Kind.STRING || kind == Type.Kind.BINARY ? array.buffer(2) : 0;

    List<Field> parts = lakeType.children();
    RawArray parent = kind == Type.Kind.MAP ? array.child(0) : array;
    long childSkip = kind == Type.Kind.LIST ? 0 : kind == Type.Kind.MAP ? parent.offset() : first;
    children = new NativeVector[parts.size()];
    for (int i = 0; i < children.length; i++) {
      children[i] =
          new NativeVector(
              lease, parts.get(i), partType(type, i), parent.child(i), childSkip, truncateNanos);
    }
  }

  private static DataType partType(DataType type, int index) {
    if (type instanceof ArrayType array) {
      return array.elementType();
    } else if (type instanceof MapType map) {
      return index == 0 ? map.keyType() : map.valueType();
    }
    return ((StructType) type).fields()[index].dataType();
  }

  /**
   * Takes over the heap arrays of the same column in an earlier batch, which no thread may be
   * reading. New ones would have to be zeroed, and would be cold in the cache.
   */
  void inherit(NativeVector earlier) {
    spare = earlier.text == null ? earlier.spare : earlier.text.bytes;
    for (int i = 0; i < children.length; i++) {
      children[i].inherit(earlier.children[i]);
    }
  }

  /** The reader frees the batch, however early an operator closes its vectors. */
  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return numNulls() > 0;
  }

  @Override
  public int numNulls() {
    int nulls = 0;
    for (int row = 0; validity != 0 && row < size; row++) {
      nulls += isNullAt(row) ? 1 : 0;
    }
    return nulls;
  }

  @Override
  public boolean isNullAt(int row) {
    return validity != 0 && !bit(validity, row);
  }

  @Override
  public boolean getBoolean(int row) {
    return bit(values, row);
  }

  @Override
  public byte getByte(int row) {
    return byteAt(values + first + row);
  }

  @Override
  public short getShort(int row) {
    lease.check();
    try {
      return Platform.getShort(null, values + (first + row) * Short.BYTES);
    } finally {
      Reference.reachabilityFence(lease);
    }
  }

  /** For a type whose values vary in length, this is the offset at which the row starts. */
  @Override
  public int getInt(int row) {
    lease.check();
    try {
      return Platform.getInt(null, values + (first + row) * Integer.BYTES);
    } finally {
      Reference.reachabilityFence(lease);
    }
  }

  @Override
  public long getLong(int row) {
    return foreignUnit == null ? word(first + row) : micros(row);
  }

  @Override
  public float getFloat(int row) {
    return Float.intBitsToFloat(getInt(row));
  }

  @Override
  public double getDouble(int row) {
    return Double.longBitsToDouble(word(first + row));
  }

  private long micros(int row) {
    // Bulk getters also ask for NULL rows, whose values are arbitrary.
    if (isNullAt(row)) {
      return 0;
    }
    if (foreignUnit == Type.Unit.MILLIS) {
      long millis = lakeType.kind() == Type.Kind.TIME ? getInt(row) : word(first + row);
      if (millis > Long.MAX_VALUE / 1000 || millis < Long.MIN_VALUE / 1000) {
        throw new LakeException.InvalidInput(
            "column " + name + " holds a time that is outside Spark's range; filter it out");
      }
      return millis * 1000;
    }
    long nanos = word(first + row);
    if (nanos % 1000 != 0 && !truncateNanos) {
      throw new LakeException.InvalidInput(
          "column "
              + name
              + " holds a time with nanoseconds, and Spark keeps only microseconds; to drop the"
              + " last digits in a query, set spark.sql.lakeio.truncate-nanos to true");
    }
    return Math.floorDiv(nanos, 1000);
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    }
    long low = word(2 * (first + row));
    if (precision <= Decimal.MAX_LONG_DIGITS()) {
      return Decimal.createUnsafe(low, precision, scale);
    }
    long high = word(2 * (first + row) + 1);
    if (high == low >> 63) {
      return Decimal.apply(BigDecimal.valueOf(low, scale), precision, scale);
    }
    byte[] bigEndian = ByteBuffer.allocate(DECIMAL_BYTES).putLong(high).putLong(low).array();
    return Decimal.apply(new BigDecimal(new BigInteger(bigEndian), scale), precision, scale);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    if (isNullAt(row)) {
      return null;
    }
    Text all = text == null ? copyText() : text;
    int start = getInt(row);
    return UTF8String.fromBytes(all.bytes, start - all.firstOffset, getInt(row + 1) - start);
  }

  private synchronized Text copyText() {
    if (text == null) {
      int start = getInt(0);
      int length = getInt(size) - start;
      // The margin spares most later batches a new array.
      boolean fits = spare != null && spare.length >= length;
      byte[] bytes = fits ? spare : new byte[length + Math.min(length / 8, MAX_MARGIN)];
      text = new Text(copy(data + start, length, bytes), start);
    }
    return text;
  }

  @Override
  public byte[] getBinary(int row) {
    if (isNullAt(row)) {
      return null;
    }
    if (lakeType.kind() == Type.Kind.FIXED) {
      return copy(values + (first + row) * lakeType.length(), lakeType.length());
    }
    int start = getInt(row);
    return copy(data + start, getInt(row + 1) - start);
  }

  @Override
  public ColumnarArray getArray(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarArray(children[0], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnarMap getMap(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarMap(children[0], children[1], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    return children[ordinal];
  }

  private boolean bit(long bitmap, int row) {
    long index = first + row;
    return (byteAt(bitmap + (index >>> 3)) & (1 << (index & 7))) != 0;
  }

  private byte byteAt(long address) {
    lease.check();
    try {
      return Platform.getByte(null, address);
    } finally {
      Reference.reachabilityFence(lease);
    }
  }

  private long word(long index) {
    lease.check();
    try {
      return Platform.getLong(null, values + index * Long.BYTES);
    } finally {
      Reference.reachabilityFence(lease);
    }
  }

  private byte[] copy(long address, int length) {
    return copy(address, length, new byte[length]);
  }

  private byte[] copy(long address, int length, byte[] bytes) {
    lease.check();
    try {
      Platform.copyMemory(null, address, bytes, Platform.BYTE_ARRAY_OFFSET, length);
      return bytes;
    } finally {
      Reference.reachabilityFence(lease);
    }
  }
}
