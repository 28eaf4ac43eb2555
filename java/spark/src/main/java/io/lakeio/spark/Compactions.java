package io.lakeio.spark;

import io.lakeio.Compaction;
import io.lakeio.Filter;
import io.lakeio.LakeException;
import io.lakeio.TableInfo;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Compacts a table on the executors. On Spark 4, {@code CALL sys.compact} does the same. */
public final class Compactions {
  private Compactions() {}

  /**
   * Divides the buckets of a table among tasks, each of which commits its own share.
   *
   * @param table the name as in SQL, such as {@code lake.shop.orders}
   * @param where a filter in lakeio's text, to take only the partitions that may match; or null
   * @param full whether to leave one run in each bucket
   * @return the id of the latest snapshot afterwards
   */
  public static long run(SparkSession spark, String table, String where, boolean full) {
    LogicalPlan plan = spark.table(table).queryExecution().analyzed();
    while (plan instanceof SubqueryAlias alias) {
      plan = alias.child();
    }
    if (plan instanceof DataSourceV2Relation relation
        && relation.table() instanceof LakeTable found) {
      return run(spark, found, where, full, null);
    }
    throw new LakeException.InvalidInput(table + " is not a table of a lakeio catalog");
  }

  /** With null for the number of tasks, there is one for each core that can get a bucket. */
  static long run(SparkSession spark, LakeTable source, String where, boolean full, Integer tasks) {
    if (tasks != null && tasks < 1) {
      throw new LakeException.InvalidInput("the parallelism must be positive, not " + tasks);
    }
    TableInfo info = source.info();
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    int wanted = tasks == null ? context.defaultParallelism() : tasks;
    int shares =
        info.partitions().isEmpty() ? Math.min(wanted, Math.max(1, info.buckets())) : wanted;
    WriteTarget target = new WriteTarget(source.settings(), info.ref());
    Filter filter = where == null ? null : Filter.sql(where);
    if (filter != null) {
      // Refuses a bad filter here, rather than in every attempt of every task.
      target.apply(table -> table.scan().snapshot(0).filter(filter).plan());
    }
    context
        .parallelize(IntStream.range(0, shares).boxed().toList(), shares)
        .foreach(share -> compact(target, filter, full, share, shares));
    return target.apply(table -> table.describe().snapshot());
  }

  private static void compact(
      WriteTarget target, Filter filter, boolean full, int share, int shares) {
    target.apply(
        table -> {
          Compaction compaction = table.newCompaction().full(full).share(share, shares);
          return (filter == null ? compaction : compaction.filter(filter)).run();
        });
  }
}
