package io.lakeio.flink;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinaryStringData;

/** The rows of the keys that were last used, within a count and a size. It is safe for threads. */
final class LookupCache {
  /** The entry of a key that has no row. */
  static final BinaryRowData ABSENT = new BinaryRowData(0);

  // Estimates of the heap that objects take besides their data.
  private static final int ENTRY_BYTES = 200;
  private static final int KEY_VALUE_BYTES = 32;
  private static final int STRING_BYTES = 128;

  private final Map<GenericRowData, BinaryRowData> rows = new LinkedHashMap<>(16, 0.75f, true);
  private final long maxRows;
  private final long maxBytes;
  private long bytes;

  /** Whether an entry has been given up since the last {@link #clear}. */
  private boolean lossy;

  /** Whether it holds the whole table, so that a key without an entry has no row. */
  private boolean whole;

  LookupCache(long maxRows, long maxBytes) {
    this.maxRows = maxRows;
    this.maxBytes = maxBytes;
  }

  /** Returns null if the key is not cached. */
  synchronized BinaryRowData get(GenericRowData key) {
    return rows.getOrDefault(key, whole ? ABSENT : null);
  }

  synchronized void put(GenericRowData key, BinaryRowData row) {
    BinaryRowData replaced = rows.put(key, row);
    bytes += weight(key, row) - (replaced == null ? 0 : weight(key, replaced));
    Iterator<Map.Entry<GenericRowData, BinaryRowData>> oldest = rows.entrySet().iterator();
    while (rows.size() > maxRows || bytes > maxBytes) {
      Map.Entry<GenericRowData, BinaryRowData> entry = oldest.next();
      bytes -= weight(entry.getKey(), entry.getValue());
      oldest.remove();
      lossy = true;
      whole = false;
    }
  }

  synchronized void remove(GenericRowData key) {
    BinaryRowData row = rows.remove(key);
    if (row != null) {
      bytes -= weight(key, row);
    }
    lossy = true;
    whole = false;
  }

  synchronized void clear() {
    rows.clear();
    bytes = 0;
    lossy = false;
    whole = false;
  }

  /** Says that every row of the table has been put since the last {@link #clear}. */
  synchronized void filled() {
    whole = !lossy;
  }

  synchronized boolean isWhole() {
    return whole;
  }

  /** The most entries that it could hold, were they of the least size. */
  long capacity() {
    return Math.min(maxRows, maxBytes / ENTRY_BYTES);
  }

  synchronized int size() {
    return rows.size();
  }

  synchronized long bytes() {
    return bytes;
  }

  private static long weight(GenericRowData key, BinaryRowData row) {
    long weight = ENTRY_BYTES + (long) row.getSizeInBytes();
    for (int i = 0; i < key.getArity(); i++) {
      Object value = key.getField(i);
      if (value instanceof BinaryStringData) {
        weight += STRING_BYTES + ((BinaryStringData) value).getSizeInBytes();
      } else {
        weight += KEY_VALUE_BYTES + (value instanceof byte[] ? ((byte[]) value).length : 0);
      }
    }
    return weight;
  }
}
