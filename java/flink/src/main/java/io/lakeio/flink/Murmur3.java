package io.lakeio.flink;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** The x86 32-bit variant of MurmurHash3. */
final class Murmur3 {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);

  private Murmur3() {}

  /** Hashes the eight little-endian bytes of a long. */
  static int hash(long value, int seed) {
    return finish(absorb(absorb(seed, (int) value), (int) (value >>> 32)), Long.BYTES);
  }

  static int hash(byte[] bytes, int offset, int length, int seed) {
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
