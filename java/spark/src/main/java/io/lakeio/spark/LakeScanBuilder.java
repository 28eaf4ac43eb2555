package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.PartitionField;
import io.lakeio.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation;
import org.apache.spark.sql.connector.expressions.aggregate.CountStar;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownAggregates;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.StructType;

/** Takes what Spark pushes down into a read of a table or of its changelog. */
final class LakeScanBuilder
    implements SupportsPushDownRequiredColumns,
        SupportsPushDownV2Filters,
        SupportsPushDownLimit,
        SupportsPushDownAggregates {
  private final LakeTable table;
  private final boolean changelog;
  private final ReadOptions options;
  private final List<Field> filterable;

  private final List<Predicate> pushed = new ArrayList<>();
  private final List<Filter> filters = new ArrayList<>();
  private List<Field> columns;
  private OptionalLong limit = OptionalLong.empty();
  private int counts;
  private boolean namesFiles;

  LakeScanBuilder(LakeTable table, boolean changelog, ReadOptions options) {
    this.table = table;
    this.changelog = changelog;
    this.options = options;
    columns = changelog ? ChangesTable.columnsOf(table) : table.info().definition().columns();
    // The library would compare the digits that Spark is not going to see.
    filterable = columns.stream().filter(c -> !options.truncateNanos() || !hasNanos(c)).toList();
  }

  private static boolean hasNanos(Field field) {
    return field.type().unit() == Type.Unit.NANOS
        || field.type().children().stream().anyMatch(LakeScanBuilder::hasNanos);
  }

  /** Whole columns are read, and Spark picks the members of structs out of them. */
  @Override
  public void pruneColumns(StructType required) {
    List<String> names = List.of(required.fieldNames());
    namesFiles = names.contains(FileScan.COLUMN);
    columns = columns.stream().filter(column -> names.contains(column.name())).toList();
  }

  /**
   * The library applies filters exactly. Spark still gets most of them back, because it makes
   * runtime filters for a join only from a side in whose plan it sees a filter.
   */
  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    List<Predicate> kept = new ArrayList<>();
    for (Predicate predicate : predicates) {
      Optional<Filter> filter = Filters.toLake(predicate, filterable);
      if (filter.isPresent()) {
        pushed.add(predicate);
        filters.add(filter.get());
      }
      if (filter.isEmpty() || !choosesPartitions(predicate)) {
        kept.add(predicate);
      }
    }
    return kept.toArray(Predicate[]::new);
  }

  private boolean choosesPartitions(Predicate predicate) {
    List<String> partitions =
        table.info().partitions().stream()
            .filter(PartitionField::isIdentity)
            .map(PartitionField::column)
            .toList();
    return Arrays.stream(predicate.references())
        .allMatch(column -> partitions.contains(column.fieldNames()[0]));
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  /** What the pushed predicates were translated to. */
  List<Filter> filters() {
    return List.copyOf(filters);
  }

  @Override
  public boolean pushLimit(int rows) {
    limit = OptionalLong.of(rows);
    return true;
  }

  @Override
  public boolean pushAggregation(Aggregation aggregation) {
    boolean onlyCounts =
        aggregation.groupByExpressions().length == 0
            && limit.isEmpty()
            && Arrays.stream(aggregation.aggregateExpressions())
                .allMatch(CountStar.class::isInstance);
    counts = onlyCounts ? aggregation.aggregateExpressions().length : 0;
    return counts > 0;
  }

  @Override
  public Scan build() {
    List<Field> read = counts > 0 ? List.of() : columns;
    List<String> names = read.stream().map(Field::name).toList();
    Selection latest = new Selection(table, Span.rowsOf(table.snapshot()), names, filters, limit);
    if (namesFiles && counts == 0) {
      Selection rows = latest.forQuery(changelog, options, pushed);
      return new FileScan(table, columns, rows.plan(io.lakeio.Scan::byFile), options);
    }
    return counts > 0
        ? new CountScan(latest.forQuery(changelog, options, pushed), pushed, counts, options)
        : new LakeScan(latest, changelog, columns, filterable, pushed, options);
  }
}
