package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation;
import org.apache.spark.sql.connector.expressions.aggregate.CountStar;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownAggregates;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Gathers what Spark pushes into a read of Parquet files. */
final class ParquetScanBuilder
    implements SupportsPushDownV2Filters,
        SupportsPushDownRequiredColumns,
        SupportsPushDownLimit,
        SupportsPushDownAggregates {
  private final ParquetTable table;
  private final List<Predicate> pushed = new ArrayList<>();
  private final List<Filter> filters = new ArrayList<>();
  private List<Field> columns;
  private int limit = ParquetBatchScan.NO_LIMIT;
  private int counts;

  ParquetScanBuilder(ParquetTable table) {
    this.table = table;
    columns = table.fields();
  }

  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    List<Predicate> left = new ArrayList<>();
    for (Predicate predicate : predicates) {
      Optional<Filter> filter = Filters.toLake(predicate, table.fields());
      filter.ifPresent(filters::add);
      (filter.isPresent() ? pushed : left).add(predicate);
    }
    return left.toArray(Predicate[]::new);
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  /** A nested column is read whole. */
  @Override
  public void pruneColumns(StructType required) {
    Set<String> names = Set.of(required.fieldNames());
    columns = table.fields().stream().filter(column -> names.contains(column.name())).toList();
  }

  @Override
  public boolean pushLimit(int rows) {
    limit = rows;
    return true;
  }

  @Override
  public boolean supportCompletePushDown(Aggregation aggregation) {
    return filters.isEmpty()
        && aggregation.groupByExpressions().length == 0
        && aggregation.aggregateExpressions().length > 0
        && Arrays.stream(aggregation.aggregateExpressions()).allMatch(CountStar.class::isInstance);
  }

  @Override
  public boolean pushAggregation(Aggregation aggregation) {
    counts = supportCompletePushDown(aggregation) ? aggregation.aggregateExpressions().length : 0;
    return counts > 0;
  }

  @Override
  public Scan build() {
    if (counts > 0) {
      List<Split> files = table.options().newScan().select(List.of()).plan(table.fields());
      return new Count(files.stream().mapToLong(Split::rows).sum(), counts);
    }
    return new ParquetBatchScan(table, columns, filters, pushed.toString(), limit);
  }

  /** The answer of the footers, in each of so many columns. */
  private record Count(long total, int width) implements LocalScan {
    @Override
    public StructType readSchema() {
      return DataTypes.createStructType(
          IntStream.range(0, width)
              .mapToObj(i -> DataTypes.createStructField("count" + i, DataTypes.LongType, false))
              .toList());
    }

    @Override
    public InternalRow[] rows() {
      return new InternalRow[] {
        new GenericInternalRow(Collections.nCopies(width, total).toArray())
      };
    }

    @Override
    public String description() {
      return ParquetFormat.NAME + " PushedAggregates: [COUNT(*)]";
    }
  }
}
