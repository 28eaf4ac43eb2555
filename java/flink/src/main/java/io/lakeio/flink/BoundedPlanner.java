package io.lakeio.flink;

import io.lakeio.Scan;
import io.lakeio.Split;
import io.lakeio.Table;
import java.util.ArrayList;
import java.util.List;

/** Divides a read of one snapshot, or of the difference between two, into splits. */
final class BoundedPlanner {
  /** A smaller split costs more in requests than another reader saves. */
  private static final long LEAST_SPLIT_BYTES = 8 << 20;

  private BoundedPlanner() {}

  /** Plans for so many readers. The limit is {@link LakeSource#NO_LIMIT} for none. */
  static List<LakeSplit> plan(
      TableRead read, ReadRange range, long limit, long splitBytes, int readers) {
    try (OpenTable table = new OpenTable(read)) {
      Table open = table.get();
      long start = range.start(open);
      boolean changes = range.isIncremental();
      long snapshot = changes ? range.end(open) : start;
      Scan scan =
          changes ? read.changes(open, start, snapshot).net() : read.rows(open).snapshot(snapshot);
      // The core's limit would count the old rows of an increment, which the reader leaves out.
      if (limit != LakeSource.NO_LIMIT && !changes) {
        scan.limit(limit);
      }
      // The rows of a bucket keep their order only if one reader has them all.
      boolean ordered = read.key.isEmpty() && open.describe().buckets() > 0;
      List<LakeSplit> numbered = new ArrayList<>();
      for (Split split : ordered ? scan.plan() : cut(scan, splitBytes, readers)) {
        numbered.add(new LakeSplit(numbered.size(), split, snapshot, changes));
      }
      return numbered;
    }
  }

  private static List<Split> cut(Scan scan, long splitBytes, int readers) {
    List<Split> splits = scan.splitBytes(splitBytes).plan();
    long share = splits.stream().mapToLong(Split::bytes).sum() / readers;
    long smaller = Math.max(LEAST_SPLIT_BYTES, share);
    boolean worthCutting =
        splits.size() < readers && splits.stream().anyMatch(split -> split.bytes() > smaller);
    return worthCutting ? scan.splitBytes(smaller).plan() : splits;
  }
}
