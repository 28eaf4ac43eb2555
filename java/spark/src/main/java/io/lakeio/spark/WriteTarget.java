package io.lakeio.spark;

import io.lakeio.Lake;
import io.lakeio.LakeException;
import io.lakeio.Table;
import io.lakeio.TableRef;
import java.io.Serializable;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.LoggerFactory;

/** A table that a job changes, with the columns that it had when Spark planned the job. */
record WriteTarget(LakeSettings settings, TableRef ref) implements Serializable {
  /** Opens the table for one piece of work, on the driver or an executor. */
  <T> T apply(Function<Table, T> work) {
    try (SharedLake lake = settings.open();
        Table table = lake.get().table(ref)) {
      return work.apply(table);
    }
  }

  /** Deletes the files of staged writes. */
  void giveUp(List<String> writes) {
    if (!writes.isEmpty()) {
      cleanUp(lake -> lake.abort(writes));
    }
  }

  /** Removes what a failed job has left. It never throws: the caller has a failure to report. */
  void cleanUp(Consumer<Lake> work) {
    // A cancelled job's threads are interrupted, which would cancel this too.
    boolean interrupted = Thread.interrupted();
    try (SharedLake lake = settings.open()) {
      work.accept(lake.get());
    } catch (LakeException e) {
      LoggerFactory.getLogger(WriteTarget.class).warn("Could not clean up a write to {}", this, e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public String toString() {
    return ref.name();
  }
}
