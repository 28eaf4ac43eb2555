package io.lakeio.spark;

import io.lakeio.Filter;
import io.lakeio.Scan;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.connector.expressions.filter.Predicate;

/**
 * Which rows and columns of a table to read. Equal selections give equal rows.
 *
 * @param limit applies to each split
 */
record Selection(
    LakeTable table, Span span, List<String> columns, List<Filter> filters, OptionalLong limit) {

  Selection at(Span other) {
    return new Selection(table, other, columns, filters, limit);
  }

  /** Applies the options of a batch read to a selection of the query's own snapshot. */
  Selection forQuery(boolean changelog, ReadOptions options, List<Predicate> pushed) {
    options.refuseUnknown(false);
    Span chosen = Span.of(table, changelog, options, span.through());
    for (Predicate predicate : pushed) {
      chosen = chosen.narrow(predicate);
    }
    return chosen.kind() == Span.Kind.DIFFERENCE ? at(chosen).newRowsOnly() : at(chosen);
  }

  /** Of changes, keeps the rows as they were inserted or updated. */
  Selection newRowsOnly() {
    List<Filter> types = List.of(Filter.value("+I"), Filter.value("+U"));
    return and(List.of(Filter.in(Filter.column(ChangesTable.CHANGE_TYPE), types)));
  }

  Selection withColumn(String name) {
    List<String> all = new ArrayList<>(columns);
    all.add(name);
    return new Selection(table, span, all, filters, limit);
  }

  Selection and(List<Filter> more) {
    List<Filter> all = new ArrayList<>(filters);
    all.addAll(more);
    return new Selection(table, span, columns, all, limit);
  }

  List<Split> plan(UnaryOperator<Scan> division) {
    if (span.isEmpty()) {
      return List.of();
    }
    return table.with(
        open -> {
          Scan scan = span.applyTo(open.scan()).columns(columns);
          if (!filters.isEmpty()) {
            scan.filter(Filter.and(filters));
          }
          limit.ifPresent(scan::limit);
          return division.apply(scan).plan();
        });
  }
}
