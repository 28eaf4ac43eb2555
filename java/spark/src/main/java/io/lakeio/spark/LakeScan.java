package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Split;
import io.lakeio.TableInfo;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportPartitioning;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.connector.read.partitioning.KeyGroupedPartitioning;
import org.apache.spark.sql.connector.read.partitioning.Partitioning;
import org.apache.spark.sql.connector.read.partitioning.UnknownPartitioning;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.types.StructType;

/**
 * A read of a table's rows or changes.
 *
 * <p>It always names its bucket function, but Spark relies on that only if the tasks carry their
 * buckets. They do so only on request, because one task for each bucket limits the parallelism.
 */
final class LakeScan
    implements SupportsReportStatistics, SupportsReportPartitioning, SupportsRuntimeV2Filtering {
  private final LakeTable table;
  private final boolean changelog;
  private final List<Field> columns;
  private final List<Field> filterable;
  private final List<Predicate> pushed;
  private final ReadOptions options;

  /** Before the options are applied, which differ for a query and a stream. */
  private final Selection latest;

  /** Several operators can share a scan, so a runtime filter is only for the thread that set it. */
  @SuppressWarnings("ThreadLocalUsage")
  private final ThreadLocal<List<Filter>> runtimeFilters = ThreadLocal.withInitial(ArrayList::new);

  private Selection selection;
  private List<Split> splits;
  private volatile boolean joinedByBucket;
  private volatile boolean streaming;

  LakeScan(
      Selection latest,
      boolean changelog,
      List<Field> columns,
      List<Field> filterable,
      List<Predicate> pushed,
      ReadOptions options) {
    this.table = latest.table();
    this.changelog = changelog;
    this.columns = columns;
    this.filterable = filterable;
    this.pushed = pushed;
    this.options = options;
    this.latest = latest;
  }

  private synchronized Selection selection() {
    if (selection == null) {
      selection = latest.forQuery(changelog, options, pushed);
    }
    return selection;
  }

  private synchronized List<Split> splits() {
    if (splits == null) {
      splits = selection().plan(scan -> scan);
    }
    return splits;
  }

  @Override
  public StructType readSchema() {
    return SparkTypes.toSpark(columns);
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public synchronized String description() {
    if (selection == null) {
      return pushedDown(latest, pushed);
    }
    return describe(selection, pushed) + (byBucket() ? ", Buckets: " + buckets() : "");
  }

  static String describe(Selection selection, List<Predicate> pushed) {
    return "Snapshot: " + selection.span() + ", " + pushedDown(selection, pushed);
  }

  private static String pushedDown(Selection selection, List<Predicate> pushed) {
    String text = "PushedFilters: " + pushed;
    OptionalLong limit = selection.limit();
    return limit.isPresent() ? text + ", PushedLimit: " + limit.getAsLong() : text;
  }

  @Override
  public CustomMetric[] supportedCustomMetrics() {
    return StoredBytes.declaration();
  }

  private record Estimate(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  /** Errs on the large side: rows count as stored, and long values by their share of the files. */
  @Override
  public synchronized Statistics estimateStatistics() {
    if (streaming) {
      return new Estimate(OptionalLong.empty(), OptionalLong.empty());
    }
    long rows = splits().stream().mapToLong(Split::rows).sum();
    long stored = splits().stream().mapToLong(Split::bytes).sum();
    double width = readSchema().defaultSize();
    double share = width / SparkTypes.toSpark(table.info().definition().columns()).defaultSize();
    long bytes = (long) Math.max(rows * (width + Long.BYTES), stored * share);
    return new Estimate(OptionalLong.of(bytes), OptionalLong.of(rows));
  }

  int buckets() {
    return table.info().buckets();
  }

  /** The column that the buckets hash, if Spark can use it: it knows no hash of several. */
  Optional<String> bucketColumn() {
    List<String> key = table.info().bucketKey();
    boolean usable =
        key.size() == 1
            && buckets() > 0
            && !options.reportBuckets().equals("never")
            && columns.stream().anyMatch(column -> column.name().equals(key.get(0)));
    return usable ? Optional.of(key.get(0)) : Optional.empty();
  }

  /** Asks for one task for each bucket. It must come before the physical plan is made. */
  void joinByBucket() {
    joinedByBucket = true;
  }

  boolean isJoinedByBucket() {
    return joinedByBucket;
  }

  private boolean byBucket() {
    return bucketColumn().isPresent()
        && options.session().v2BucketingEnabled()
        && (joinedByBucket || options.reportBuckets().equals("always"));
  }

  @Override
  public Partitioning outputPartitioning() {
    if (bucketColumn().isEmpty()) {
      return new UnknownPartitioning(0);
    }
    Expression bucket = Expressions.bucket(buckets(), Names.quote(bucketColumn().get()));
    return new KeyGroupedPartitioning(new Expression[] {bucket}, buckets());
  }

  /** The columns by which the library skips partitions, buckets or pages. */
  @Override
  public NamedReference[] filterAttributes() {
    TableInfo info = table.info();
    Set<String> useful = new HashSet<>(info.bucketKey());
    info.partitions().forEach(partition -> useful.add(partition.column()));
    return columns.stream()
        .map(Field::name)
        .filter(useful::contains)
        .map(Names::column)
        .toArray(NamedReference[]::new);
  }

  @Override
  public void filter(Predicate[] predicates) {
    for (Predicate predicate : predicates) {
      Filters.toLake(predicate, filterable).ifPresent(runtimeFilters.get()::add);
    }
  }

  /** Spark calls this straight after {@link #filter}. */
  @Override
  public Batch toBatch() {
    List<Filter> filters = runtimeFilters.get();
    runtimeFilters.remove();
    return new Read(selection().and(filters), byBucket(), options.truncateNanos());
  }

  @Override
  public MicroBatchStream toMicroBatchStream(String checkpointLocation) {
    streaming = true;
    return new LakeStream(latest, changelog, options);
  }

  /** Spark reuses the result of one read for another that equals it. */
  private final class Read implements Batch {
    private final Selection rows;
    private final boolean byBucket;
    private final boolean truncateNanos;

    Read(Selection rows, boolean byBucket, boolean truncateNanos) {
      this.rows = rows;
      this.byBucket = byBucket;
      this.truncateNanos = truncateNanos;
    }

    @Override
    public InputPartition[] planInputPartitions() {
      List<Tasks.Task> tasks = byBucket ? Tasks.byBucket(rows, buckets()) : balanced();
      return tasks.toArray(InputPartition[]::new);
    }

    private List<Tasks.Task> balanced() {
      List<Split> whole = rows.equals(selection()) ? splits() : rows.plan(scan -> scan);
      Tasks tasks = new Tasks(options);
      // Each split stops at the limit, so cutting one would only read more.
      return rows.limit().isPresent()
          ? tasks.pack(whole, tasks.targetBytes(whole))
          : tasks.balance(rows, whole);
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
      return new SplitReader.Factory(table.settings(), truncateNanos);
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Read that
          && rows.equals(that.rows)
          && byBucket == that.byBucket
          && truncateNanos == that.truncateNanos;
    }

    @Override
    public int hashCode() {
      return rows.hashCode();
    }
  }
}
