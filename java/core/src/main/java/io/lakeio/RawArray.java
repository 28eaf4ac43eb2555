package io.lakeio;

/**
 * The addresses in an array of the Arrow C data interface, for an engine that reads native memory
 * itself. Nothing is checked: neither this object nor an address may be used once the {@link Batch}
 * is closed. {@link Column} is the safe way.
 */
public final class RawArray {
  private final long array;

  RawArray(long array) {
    this.array = array;
  }

  public int length() {
    return ArrowArrays.length(array);
  }

  /** The position of the first value in each buffer. */
  public long offset() {
    return ArrowArrays.offset(array);
  }

  /** The address of a buffer, in Arrow's order for the type; 0 if it is absent. */
  public long buffer(int index) {
    return ArrowArrays.buffer(array, index);
  }

  public RawArray child(int index) {
    return new RawArray(ArrowArrays.child(array, index));
  }
}
