package io.lakeio.flink;

import io.lakeio.History;
import io.lakeio.LakeException;
import java.util.OptionalLong;

/**
 * A stream's {@code consumer-id} in the catalog.
 *
 * <p>A position says that everything up to it has been read. So until the first snapshot has been
 * read in full there is none, and a second consumer keeps that snapshot from expiring.
 */
final class ConsumerPosition {
  private static final String STARTING = "$starting";

  private final OpenTable table;
  private final String name;

  /** What the last completed checkpoint holds; null before the stream has a start. */
  private volatile SourceState.Stream confirmed;

  // Guarded by this object's lock, which is held across catalog calls.
  private OptionalLong stored = OptionalLong.empty();
  private boolean mayBeStarting = true;

  ConsumerPosition(OpenTable table, String name) {
    this.table = table;
    this.name = name;
  }

  /** Reads the position that an earlier job left. */
  OptionalLong load() {
    return table.get().history().consumer(name);
  }

  /** Does no IO. */
  void confirm(SourceState.Stream stream) {
    confirmed = stream;
  }

  /** Writes what was confirmed, if that is new. */
  synchronized void store() {
    SourceState.Stream stream = confirmed;
    if (stream != null && !stored.equals(OptionalLong.of(stream.consumed))) {
      renew();
    }
  }

  /** Writes what was confirmed even if it is the same, since an idle consumer expires. */
  synchronized void renew() {
    SourceState.Stream stream = confirmed;
    if (stream == null) {
      return;
    }
    History history = table.get().history();
    if (stream.consumed < stream.firstSnapshot) {
      history.setConsumer(name + STARTING, stream.firstSnapshot);
    } else {
      history.setConsumer(name, stream.consumed);
      if (mayBeStarting) {
        dropStarting(history);
      }
    }
    stored = OptionalLong.of(stream.consumed);
  }

  private void dropStarting(History history) {
    try {
      history.dropConsumer(name + STARTING);
    } catch (LakeException.NotFound absent) {
      // The stream had no first snapshot, or an earlier run has read it.
    }
    mayBeStarting = false;
  }
}
