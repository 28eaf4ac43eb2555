package io.lakeio.spark;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import scala.Option;

/**
 * Gives all scans of a table in one query the same snapshot, whatever is committed meanwhile.
 *
 * <p>Spark tells a scan nothing of its query. But scans are built by the optimizer, whose thread
 * holds the query's tracker. Each write of a DataFrame shares that DataFrame's tracker, so the
 * execution id is needed too.
 */
final class QuerySnapshots {
  private record Key(String execution, String table) {}

  private static final Map<QueryPlanningTracker, Map<Key, Long>> CHOSEN =
      Collections.synchronizedMap(new WeakHashMap<>());

  private QuerySnapshots() {}

  static long of(String tableId, LongSupplier latest) {
    Option<QueryPlanningTracker> tracker = QueryPlanningTracker.get();
    if (tracker.isEmpty()) {
      return latest.getAsLong();
    }
    SparkContext context = SparkSession.active().sparkContext();
    Key key = new Key(context.getLocalProperty("spark.sql.execution.id"), tableId);
    return CHOSEN
        .computeIfAbsent(tracker.get(), query -> new ConcurrentHashMap<>())
        .computeIfAbsent(key, first -> latest.getAsLong());
  }
}
