package io.lakeio.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.data.writer.BinaryRowWriter;
import org.apache.flink.table.types.DataType;

/**
 * The rows of the stream workload: 150 bytes each, and a function of their number alone.
 *
 * <p>Each of {@link #SOURCES} subtasks makes one stretch of the numbers, and no two stretches share
 * a key. So the last row of a key is known, however the subtasks interleave.
 */
final class StreamRows {
  static final int SOURCES = 2;
  static final DataType TYPE =
      DataTypes.ROW(
              DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
              DataTypes.FIELD("serial", DataTypes.BIGINT()),
              DataTypes.FIELD("account", DataTypes.BIGINT()),
              DataTypes.FIELD("price", DataTypes.DOUBLE()),
              DataTypes.FIELD("quantity", DataTypes.INT()),
              DataTypes.FIELD("status", DataTypes.INT()),
              DataTypes.FIELD("updated", DataTypes.TIMESTAMP(3)),
              DataTypes.FIELD("token", DataTypes.STRING()),
              DataTypes.FIELD("city", DataTypes.STRING()),
              DataTypes.FIELD("note", DataTypes.STRING()))
          .bridgedTo(RowData.class);

  private static final int TOKEN_BYTES = 32;
  private static final int CITY_BYTES = 12;
  private static final int NOTE_BYTES = 58;
  private static final int TEXT_BYTES = 4 << 20;
  private static final long EPOCH_MILLIS = 1_700_000_000_000L;
  private static final byte[] HEX = "0123456789abcdef".getBytes(US_ASCII);
  private static final MemorySegment[] TEXT = {MemorySegmentFactory.wrap(text())};

  private final int keys;
  private final long rows;
  private final BinaryRowData row = new BinaryRowData(TYPE.getChildren().size());
  private final BinaryRowWriter writer = new BinaryRowWriter(row, 256);
  private final byte[] token = new byte[TOKEN_BYTES];

  StreamRows(int keys, long rows) {
    if (keys % SOURCES != 0 || rows % SOURCES != 0) {
      throw new IllegalArgumentException("keys and rows must be multiples of " + SOURCES);
    }
    this.keys = keys;
    this.rows = rows;
  }

  /** The result is overwritten by the next call. */
  RowData row(long number) {
    long a = scramble(3 * number + 1);
    long b = scramble(3 * number + 2);
    for (int i = 0; i < TOKEN_BYTES / 2; i++) {
      token[2 * i] = HEX[(int) (a >>> (4 * i)) & 15];
      token[2 * i + 1] = HEX[(int) (b >>> (4 * i)) & 15];
    }
    int city = (int) (a >>> 54) * CITY_BYTES;
    int note = (int) ((b >>> 32) % (TEXT_BYTES - NOTE_BYTES));

    writer.reset();
    writer.writeLong(0, key(number));
    writer.writeLong(1, number);
    writer.writeLong(2, a & 0xffffffffL);
    writer.writeDouble(3, (b & 0xfffff) / 100.0);
    writer.writeInt(4, (int) (b >>> 20) & 1023);
    writer.writeInt(5, (int) (a >>> 32) & 7);
    writer.writeTimestamp(6, TimestampData.fromEpochMillis(EPOCH_MILLIS + number / 100), 3);
    writer.writeBinary(7, token);
    writer.writeString(8, BinaryStringData.fromAddress(TEXT, city, CITY_BYTES));
    writer.writeString(9, BinaryStringData.fromAddress(TEXT, note, NOTE_BYTES));
    writer.complete();
    return row;
  }

  /** The count and the summed hashes of the last rows of all keys. */
  long[] answer() {
    long[] last = new long[keys];
    Arrays.fill(last, -1);
    for (long number = 0; number < rows; number++) {
      last[key(number)] = number;
    }
    long[] answer = new long[2];
    for (long number : last) {
      if (number >= 0) {
        answer[0]++;
        answer[1] += hash(row(number));
      }
    }
    return answer;
  }

  static long hash(RowData row) {
    long[] values = {
      row.getLong(0),
      row.getLong(1),
      row.getLong(2),
      Double.doubleToLongBits(row.getDouble(3)),
      row.getInt(4),
      row.getInt(5),
      row.getTimestamp(6, 3).getMillisecond(),
      Arrays.hashCode(row.getString(7).toBytes()),
      Arrays.hashCode(row.getString(8).toBytes()),
      Arrays.hashCode(row.getString(9).toBytes())
    };
    long hash = 0;
    for (long value : values) {
      hash = scramble(hash + value);
    }
    return hash;
  }

  private int key(long number) {
    long drawn = ((scramble(3 * number) >>> 32) * (keys / SOURCES)) >>> 32;
    return (int) (drawn * SOURCES + number / (rows / SOURCES));
  }

  /** SplitMix64. */
  private static long scramble(long number) {
    long mixed = (number + 1) * 0x9E3779B97F4A7C15L;
    mixed = (mixed ^ (mixed >>> 30)) * 0xBF58476D1CE4E5B9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
    return mixed ^ (mixed >>> 31);
  }

  /** Words from a vocabulary of 2,000, so that notes compress about as prose does. */
  private static byte[] text() {
    SplittableRandom random = new SplittableRandom(2022);
    String[] words = new String[2000];
    Arrays.setAll(words, i -> word(random));
    StringBuilder text = new StringBuilder();
    while (text.length() < TEXT_BYTES) {
      text.append(words[random.nextInt(words.length)]).append(' ');
    }
    return text.toString().getBytes(US_ASCII);
  }

  private static String word(SplittableRandom random) {
    StringBuilder word = new StringBuilder();
    for (int syllables = random.nextInt(1, 5); syllables > 0; syllables--) {
      word.append("bdfghklmnprstvz".charAt(random.nextInt(15)));
      word.append("aeiou".charAt(random.nextInt(5)));
    }
    return word.toString();
  }
}
