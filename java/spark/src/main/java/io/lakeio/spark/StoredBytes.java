package io.lakeio.spark;

import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** The size in the warehouse of the splits that a scan has opened, with all of their columns. */
public final class StoredBytes extends CustomSumMetric {
  private static final String NAME = "storedBytes";

  private record Value(String name, long value) implements CustomTaskMetric {}

  /** Spark's UI makes the metric by reflection. */
  public StoredBytes() {}

  static CustomMetric[] declaration() {
    return new CustomMetric[] {new StoredBytes()};
  }

  static CustomTaskMetric[] of(long bytes) {
    return new CustomTaskMetric[] {new Value(NAME, bytes)};
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public String description() {
    return "stored bytes of the splits read";
  }
}
