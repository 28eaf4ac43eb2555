package io.lakeio;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;

/**
 * Native blocks that are freed together, and reads of native memory. Every struct that crosses is
 * made of 64-bit little-endian words.
 */
class Memory implements AutoCloseable {
  private final List<Long> blocks = new ArrayList<>();

  /** Returns the address of a copy of the first bytes of an array. */
  final long copy(byte[] bytes, int length) {
    long address = Native.copyIn(bytes, length);
    blocks.add(address);
    return address;
  }

  /** Returns the address of a struct or an array of pointers. */
  final long words(long... words) {
    byte[] bytes = new byte[words.length * Long.BYTES];
    ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).asLongBuffer().put(words);
    return copy(bytes, bytes.length);
  }

  /** Returns the address of zeroed words, for an output. */
  final long zeros(int count) {
    return words(new long[count]);
  }

  /** Returns the address of a C string. JNI's own strings are not real UTF-8. */
  final long text(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new LakeException.InvalidInput("a name cannot hold the character NUL");
    }
    byte[] bytes = utf8(text + '\0');
    return copy(bytes, bytes.length);
  }

  @Override
  public void close() {
    blocks.forEach(Native::free);
    blocks.clear();
  }

  /** Encodes text, refusing what {@link String#getBytes} would turn into a question mark. */
  static byte[] utf8(String text) {
    try {
      return bytes(UTF_8.newEncoder().encode(CharBuffer.wrap(text)));
    } catch (CharacterCodingException e) {
      throw new LakeException.InvalidInput(
          "text holds half of a surrogate pair: it is not Unicode");
    }
  }

  static ByteBuffer heap(int length) {
    return ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
  }

  static ByteBuffer view(long address, long length) {
    return length == 0
        ? heap(0)
        : Native.view(address, Math.toIntExact(length)).order(LITTLE_ENDIAN);
  }

  static long word(long address, int index) {
    return view(address + (long) index * Long.BYTES, Long.BYTES).getLong();
  }

  static String readText(long address) {
    return address == 0 ? "" : readText(address, Native.textLength(address));
  }

  static String readText(long address, long length) {
    return new String(bytes(view(address, length)), UTF_8);
  }

  /** Copies what remains of a buffer, without moving its position. */
  static byte[] bytes(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }
}
