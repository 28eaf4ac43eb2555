package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Field;
import io.lakeio.Type;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;

/**
 * The bucket hash of docs/format.md, which is the one table rule that Java repeats. Both sides are
 * tested against testdata/bucket-hash.json. It is for one thread.
 */
final class KeyHash {
  private final int[] positions;
  private final Type[] types;
  private final StringBytes text = new StringBytes();
  private final byte[] digitBytes = new byte[Long.BYTES];
  private final ByteBuffer digits = ByteBuffer.wrap(digitBytes);

  KeyHash(List<Field> columns, List<String> bucketKey) {
    List<String> names = columns.stream().map(Field::name).collect(toList());
    positions = bucketKey.stream().mapToInt(names::indexOf).toArray();
    types = Arrays.stream(positions).mapToObj(i -> columns.get(i).type()).toArray(Type[]::new);
  }

  /** Passes over a NULL. In a primary key, the writer refuses it by its column's name. */
  int hash(RowData row) {
    int hash = 0;
    for (int i = 0; i < positions.length; i++) {
      if (!row.isNullAt(positions[i])) {
        hash = hashValue(row, positions[i], types[i], hash);
      }
    }
    return hash;
  }

  private int hashValue(RowData row, int index, Type type, int seed) {
    switch (type.kind()) {
      case STRING:
        text.set(row.getString(index));
        return Murmur3.hash(text.array, text.offset, text.length, seed);
      case BINARY:
      case FIXED:
        byte[] bytes = row.getBinary(index);
        return Murmur3.hash(bytes, 0, bytes.length, seed);
      case DECIMAL:
        return hashDecimal(row.getDecimal(index, type.precision(), type.scale()), type, seed);
      default:
        return Murmur3.hash(asLong(row, index, type), seed);
    }
  }

  /** Hashes the shortest big-endian two's complement of the unscaled value. */
  private int hashDecimal(DecimalData value, Type type, int seed) {
    if (!value.isCompact() || value.scale() != type.scale()) {
      BigDecimal scaled = value.toBigDecimal().setScale(type.scale(), RoundingMode.DOWN);
      byte[] bytes = scaled.unscaledValue().toByteArray();
      return Murmur3.hash(bytes, 0, bytes.length, seed);
    }
    long unscaled = value.toUnscaledLong();
    int bitsBelowSign = Long.SIZE - Long.numberOfLeadingZeros(unscaled ^ (unscaled >> 63));
    int length = bitsBelowSign / Byte.SIZE + 1;
    digits.putLong(0, unscaled);
    return Murmur3.hash(digitBytes, Long.BYTES - length, length, seed);
  }

  private static long asLong(RowData row, int index, Type type) {
    switch (type.kind()) {
      case BOOLEAN:
        return row.getBoolean(index) ? 1 : 0;
      case INT8:
        return row.getByte(index);
      case INT16:
        return row.getShort(index);
      case INT32:
      case DATE:
        return row.getInt(index);
      case INT64:
        return row.getLong(index);
      case FLOAT:
        return bits(row.getFloat(index));
      case DOUBLE:
        return bits(row.getDouble(index));
      case TIME:
        return row.getInt(index) * 1000L;
      case TIMESTAMP:
        TimestampData time = row.getTimestamp(index, Ticks.precision(type.unit()));
        return time.getMillisecond() * 1000 + time.getNanoOfMillisecond() / 1000;
      default:
        throw new IllegalArgumentException("a key cannot be " + type);
    }
  }

  /** Adding 0.0 turns -0.0 into 0.0, and {@code doubleToLongBits} has one NaN. */
  private static long bits(double value) {
    return Double.doubleToLongBits(value + 0.0);
  }
}
