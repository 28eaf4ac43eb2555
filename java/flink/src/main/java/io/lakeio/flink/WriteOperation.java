package io.lakeio.flink;

import static java.util.stream.Collectors.toList;

import io.lakeio.Commit;
import io.lakeio.Filter;
import io.lakeio.Split;
import io.lakeio.TableInfo;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.ReadableConfig;

/** What a sink's rows do to the table when they are committed. */
final class WriteOperation implements Serializable {
  private static final long serialVersionUID = 1L;

  enum Kind {
    APPEND,
    OVERWRITE,
    OVERWRITE_PARTITIONS,
    UPDATE,
    DELETE
  }

  static final WriteOperation APPEND = new WriteOperation(Kind.APPEND, null, 0, List.of());

  final Kind kind;

  /** Null for all rows. */
  private final Filter filter;

  private final long readSnapshot;

  /** The files that a statement on a keyless table read. */
  final List<Split> files;

  private WriteOperation(Kind kind, Filter filter, long readSnapshot, List<Split> files) {
    this.kind = kind;
    this.filter = filter;
    this.readSnapshot = readSnapshot;
    this.files = files;
  }

  /** Where {@code partition} names one whole partition, even no rows replace it. */
  static WriteOperation overwrite(
      TableInfo table, Map<String, String> partition, ReadableConfig options) {
    if (partition.size() < table.partitions().size()
        && options.get(SinkOptions.DYNAMIC_PARTITION_OVERWRITE)) {
      return new WriteOperation(Kind.OVERWRITE_PARTITIONS, null, 0, List.of());
    }
    Filter replaced =
        partition.isEmpty() ? null : Filters.partition(partition, table.definition().columns());
    return new WriteOperation(Kind.OVERWRITE, replaced, 0, List.of());
  }

  static WriteOperation statement(Kind kind, StatementScan scan) {
    return new WriteOperation(kind, scan.filter(), scan.snapshot(), scan.files());
  }

  boolean isStatement() {
    return kind == Kind.UPDATE || kind == Kind.DELETE;
  }

  /** Makes a commit do this. {@code replaced} holds positions in {@link #files}. */
  Commit applyTo(Commit commit, List<Integer> replaced) {
    if (filter != null) {
      commit.filter(filter);
    }
    if (!replaced.isEmpty()) {
      commit.replacing(replaced.stream().sorted().map(files::get).collect(toList()));
    }
    switch (kind) {
      case APPEND:
        return commit;
      case OVERWRITE:
        return commit.overwrite();
      case OVERWRITE_PARTITIONS:
        return commit.overwritePartitions();
      case UPDATE:
        return commit.update(readSnapshot);
      case DELETE:
        return commit.delete(readSnapshot);
    }
    throw new AssertionError(kind);
  }
}
