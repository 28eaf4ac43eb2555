package io.lakeio;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigDecimal;

/**
 * The bucket hash of docs/format.md, for shuffles. It is the one table rule that Java repeats, and
 * both sides are tested against testdata/bucket-hash.json.
 *
 * <p>The first column has the seed 0, each hash seeds the next column, and a NULL is passed over.
 */
public final class BucketHash {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);

  private BucketHash() {}

  public static int bucket(int hash, int buckets) {
    return (hash & Integer.MAX_VALUE) % buckets;
  }

  /** Hashes a boolean as 0 or 1, an integer, days, microseconds, or {@link #bits}. */
  public static int ofLong(long value, int seed) {
    return finish(absorb(absorb(seed, (int) value), (int) (value >>> 32)), Long.BYTES);
  }

  /** What stands for a float or a double. Adding 0.0 turns -0.0 into 0.0, and there is one NaN. */
  public static long bits(double value) {
    return Double.doubleToLongBits(value + 0.0);
  }

  /** Hashes a binary, or a string in UTF-8. */
  public static int ofBytes(byte[] bytes, int offset, int length, int seed) {
    int state = seed;
    int whole = length & -Integer.BYTES;
    for (int i = 0; i < whole; i += Integer.BYTES) {
      state = absorb(state, (int) INTS.get(bytes, offset + i));
    }
    int tail = 0;
    for (int i = length - 1; i >= whole; i--) {
      tail = (tail << Byte.SIZE) | Byte.toUnsignedInt(bytes[offset + i]);
    }
    return finish(state ^ scramble(tail), length);
  }

  /** Hashes a decimal that has its column's scale. */
  public static int ofDecimal(BigDecimal value, int seed) {
    byte[] bytes = value.unscaledValue().toByteArray();
    return ofBytes(bytes, 0, bytes.length, seed);
  }

  /** {@link #ofDecimal} for its digits: their shortest big-endian two's complement. */
  public static int ofUnscaled(long digits, int seed) {
    int bitsBelowSign = Long.SIZE - Long.numberOfLeadingZeros(digits ^ (digits >> 63));
    int length = bitsBelowSign / Byte.SIZE + 1;
    long rest = Long.reverseBytes(digits) >>> (Long.SIZE - length * Byte.SIZE);
    int state = seed;
    for (int left = length; left >= Integer.BYTES; left -= Integer.BYTES) {
      state = absorb(state, (int) rest);
      rest >>>= Integer.SIZE;
    }
    return finish(state ^ scramble((int) rest), length);
  }

  // The rest is the x86 32-bit variant of MurmurHash3.

  private static int scramble(int block) {
    return Integer.rotateLeft(block * 0xcc9e2d51, 15) * 0x1b873593;
  }

  private static int absorb(int state, int block) {
    return Integer.rotateLeft(state ^ scramble(block), 13) * 5 + 0xe6546b64;
  }

  private static int finish(int state, int length) {
    int hash = state ^ length;
    hash = (hash ^ (hash >>> 16)) * 0x85ebca6b;
    hash = (hash ^ (hash >>> 13)) * 0xc2b2ae35;
    return hash ^ (hash >>> 16);
  }
}
