package io.lakeio.flink;

import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** Shows tests the metrics of the operators that run on the {@link TestCluster}. */
public final class TestMetrics implements MetricReporterFactory, MetricReporter {
  /** By the operator's name, its subtask and the metric's name. */
  private static final Map<String, Metric> LIVE = new ConcurrentHashMap<>();

  /** Adds up a counter or a gauge over the operators whose names hold this text. */
  static long sum(String operator, String name) {
    return LIVE.entrySet().stream()
        .filter(entry -> entry.getKey().contains(operator) && entry.getKey().endsWith("/" + name))
        .mapToLong(entry -> value(entry.getValue()))
        .sum();
  }

  private static long value(Metric metric) {
    return metric instanceof Counter
        ? ((Counter) metric).getCount()
        : ((Number) ((Gauge<?>) metric).getValue()).longValue();
  }

  private static String key(String name, MetricGroup group) {
    Map<String, String> scope = group.getAllVariables();
    return scope.get("<operator_name>") + "/" + scope.get("<task_attempt_id>") + "/" + name;
  }

  @Override
  public MetricReporter createMetricReporter(Properties properties) {
    return this;
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    LIVE.put(key(name, group), metric);
  }

  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
    LIVE.remove(key(name, group));
  }

  @Override
  public void open(MetricConfig config) {}

  @Override
  public void close() {}
}
