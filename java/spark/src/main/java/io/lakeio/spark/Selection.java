package io.lakeio.spark;

import io.lakeio.Filter;
import io.lakeio.Scan;
import io.lakeio.Split;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;

/**
 * Which rows and columns of a table to read. Equal selections give equal rows.
 *
 * @param limit applies to each split
 */
record Selection(
    LakeTable table, Span span, List<String> columns, List<Filter> filters, OptionalLong limit) {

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
