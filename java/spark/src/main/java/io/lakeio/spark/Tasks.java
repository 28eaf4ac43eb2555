package io.lakeio.spark;

import io.lakeio.Split;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.read.HasPartitionKey;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.internal.SQLConf;

/** Divides a read into Spark's tasks. */
final class Tasks {
  /** The splits that one task reads, in order. */
  interface Task extends InputPartition {
    List<Split> splits();
  }

  record Packed(List<Split> splits) implements Task {}

  private record Bucket(int bucket, List<Split> splits) implements Task, HasPartitionKey {
    @Override
    public InternalRow partitionKey() {
      return new GenericInternalRow(new Object[] {bucket});
    }
  }

  private final SQLConf session;
  private final ReadOptions options;
  private final int cores;

  Tasks(ReadOptions options) {
    this.options = options;
    this.session = options.session();
    this.cores = SparkSession.active().sparkContext().defaultParallelism();
  }

  /** Cuts and packs the splits of the selection's plain plan into tasks of similar size. */
  List<Task> balance(Selection selection, List<Split> whole) {
    long target = targetBytes(whole);
    return pack(cut(selection, whole, target), target);
  }

  static List<Split> cut(Selection selection, List<Split> whole, long target) {
    boolean fits = whole.stream().allMatch(split -> split.bytes() <= target);
    return fits ? whole : selection.plan(scan -> scan.splitBytes(target));
  }

  /** Enough tasks for all cores, within the bounds that Spark's settings give its own files. */
  long targetBytes(List<Split> splits) {
    long openCost = session.filesOpenCostInBytes();
    long total = splits.stream().mapToLong(split -> split.bytes() + openCost).sum();
    long share = Math.max(Math.max(openCost, 1), (total + cores - 1) / cores);
    return options.splitSize().orElse(Math.min(session.filesMaxPartitionBytes(), share));
  }

  /** Keeps the order of the splits, which is that of the commits for changes. */
  List<Task> pack(List<Split> splits, long target) {
    List<Task> tasks = new ArrayList<>();
    List<Split> open = new ArrayList<>();
    long bytes = 0;
    for (Split split : splits) {
      if (!open.isEmpty() && bytes + split.bytes() > target) {
        tasks.add(new Packed(open));
        open = new ArrayList<>();
        bytes = 0;
      }
      open.add(split);
      bytes += split.bytes() + session.filesOpenCostInBytes();
    }
    if (!open.isEmpty()) {
      tasks.add(new Packed(open));
    }
    return tasks;
  }

  /** Empty buckets get a task too, so that both sides of a join always have the same ones. */
  static List<Task> byBucket(Selection selection, int buckets) {
    List<Task> tasks =
        IntStream.range(0, buckets).<Task>mapToObj(b -> new Bucket(b, new ArrayList<>())).toList();
    for (Split split : selection.plan(scan -> scan.buckets(buckets))) {
      tasks.get(split.lane()).splits().add(split);
    }
    return tasks;
  }
}
