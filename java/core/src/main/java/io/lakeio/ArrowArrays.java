package io.lakeio;

/** Reads and writes {@code struct ArrowArray}. */
final class ArrowArrays {
  static final int WORDS = 10;

  // Positions of words in the struct.
  private static final int LENGTH = 0;
  private static final int NULL_COUNT = 1;
  private static final int OFFSET = 2;
  private static final int BUFFER_COUNT = 3;
  private static final int CHILD_COUNT = 4;
  private static final int BUFFERS = 5;
  private static final int CHILDREN = 6;
  private static final int RELEASE = 8;

  private ArrowArrays() {}

  /** Returns the address of an array that lives as long as the memory. */
  static long write(int length, int nullCount, long[] buffers, long[] children, Memory memory) {
    long[] words = new long[WORDS];
    words[LENGTH] = length;
    words[NULL_COUNT] = nullCount;
    words[BUFFER_COUNT] = buffers.length;
    words[CHILD_COUNT] = children.length;
    words[BUFFERS] = memory.words(buffers);
    words[CHILDREN] = memory.words(children);
    words[RELEASE] = Native.arrayReleaser();
    return memory.words(words);
  }

  static boolean isReleased(long array) {
    return Memory.word(array, RELEASE) == 0;
  }

  static int length(long array) {
    return Math.toIntExact(Memory.word(array, LENGTH));
  }

  static long offset(long array) {
    return Memory.word(array, OFFSET);
  }

  static long buffer(long array, int index) {
    return Memory.word(Memory.word(array, BUFFERS), index);
  }

  static long child(long array, int index) {
    return Memory.word(Memory.word(array, CHILDREN), index);
  }
}
