package io.lakeio.flink;

import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.AND;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_FALSE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NOT_FALSE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NOT_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NOT_TRUE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_TRUE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LIKE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT_EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.OR;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Type;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.FunctionDefinition;

/**
 * Converts Flink's conditions to filters.
 *
 * <p>An exact filter is TRUE, FALSE and NULL for the same rows as Flink's own code, so it can stand
 * in for that code, under NOT too. An implied filter keeps at least the rows that Flink keeps, so
 * Flink must still apply the condition. {@link FilterColumn} knows where the two compare alike.
 */
final class Filters {
  /** Well inside the library's limit, which also counts the levels that a test adds. */
  private static final int MAX_DEPTH = 100;

  private static final Map<FunctionDefinition, String> COMPARISONS =
      Map.of(
          EQUALS, "=",
          NOT_EQUALS, "!=",
          LESS_THAN, "<",
          LESS_THAN_OR_EQUAL, "<=",
          GREATER_THAN, ">",
          GREATER_THAN_OR_EQUAL, ">=");
  private static final Map<String, String> MIRRORED =
      Map.of("=", "=", "!=", "!=", "<", ">", "<=", ">=", ">", "<", ">=", "<=");

  private final List<Field> columns;
  private final boolean exact;

  private Filters(List<Field> columns, boolean exact) {
    this.columns = columns;
    this.exact = exact;
  }

  /** The filter that means just what the condition does, over a table with these columns. */
  static Optional<Filter> exact(ResolvedExpression condition, List<Field> columns) {
    return new Filters(columns, true).convert(condition, 0);
  }

  /** A filter that keeps every row that the condition keeps, and perhaps others. */
  static Optional<Filter> implied(ResolvedExpression condition, List<Field> columns) {
    return new Filters(columns, false).convert(condition, 0);
  }

  /** The rows of {@code PARTITION (a = 1, b = 'x')}. A value that is null stands for NULL. */
  static Filter partition(Map<String, String> spec, List<Field> columns) {
    List<Filter> terms = new ArrayList<>();
    spec.forEach((name, text) -> terms.add(FilterColumn.named(name, columns).isSpelt(text)));
    return Filter.and(terms);
  }

  private Optional<Filter> convert(ResolvedExpression condition, int depth) {
    if (condition instanceof ValueLiteralExpression) {
      return ((ValueLiteralExpression) condition)
          .getValueAs(Boolean.class)
          .map(value -> value ? Filter.and(List.of()) : Filter.or(List.of()));
    }
    if (!(condition instanceof CallExpression)) {
      return flag(condition).map(column -> Filter.compare(column, "=", Filter.value(true)));
    }
    FunctionDefinition function = ((CallExpression) condition).getFunctionDefinition();
    List<ResolvedExpression> arguments = condition.getResolvedChildren();
    if (depth > MAX_DEPTH) {
      return Optional.empty();
    } else if (function.equals(AND) || function.equals(OR)) {
      return connect(function, condition, depth);
    } else if (function.equals(NOT)) {
      return new Filters(columns, true).convert(arguments.get(0), depth + 1).map(Filter::not);
    } else if (arguments.size() == 1) {
      return test(function, arguments.get(0));
    } else if (arguments.size() == 2 && function.equals(LIKE)) {
      return column(arguments.get(0)).flatMap(column -> column.like(arguments.get(1)));
    } else if (arguments.size() == 2 && COMPARISONS.containsKey(function)) {
      return compare(arguments.get(0), COMPARISONS.get(function), arguments.get(1));
    }
    return Optional.empty();
  }

  /** Flink spells a long IN as ORs of two, each inside the next, so this must not recurse. */
  private Optional<Filter> connect(
      FunctionDefinition connective, ResolvedExpression condition, int depth) {
    boolean and = connective.equals(AND);
    List<Filter> terms = new ArrayList<>();
    Deque<ResolvedExpression> pending = new ArrayDeque<>(List.of(condition));
    while (!pending.isEmpty()) {
      ResolvedExpression next = pending.pop();
      if (next instanceof CallExpression
          && ((CallExpression) next).getFunctionDefinition().equals(connective)) {
        List<ResolvedExpression> parts = next.getResolvedChildren();
        for (int i = parts.size() - 1; i >= 0; i--) {
          pending.push(parts.get(i));
        }
        continue;
      }
      Optional<Filter> term = convert(next, depth + 1);
      if (term.isEmpty() && (exact || !and)) {
        return Optional.empty();
      }
      term.ifPresent(terms::add);
    }
    return terms.isEmpty()
        ? Optional.empty()
        : Optional.of(and ? Filter.and(terms) : Filter.or(terms));
  }

  private Optional<Filter> test(FunctionDefinition function, ResolvedExpression operand) {
    if (function.equals(IS_NULL) || function.equals(IS_NOT_NULL)) {
      return column(operand)
          .map(column -> Filter.isNull(column.reference()))
          .map(isNull -> function.equals(IS_NULL) ? isNull : Filter.not(isNull));
    } else if (function.equals(IS_TRUE) || function.equals(IS_FALSE)) {
      return flag(operand).map(column -> is(column, function.equals(IS_TRUE)));
    } else if (function.equals(IS_NOT_TRUE) || function.equals(IS_NOT_FALSE)) {
      return flag(operand).map(column -> Filter.not(is(column, function.equals(IS_NOT_TRUE))));
    }
    return Optional.empty();
  }

  private static Filter is(Filter column, boolean value) {
    Filter known = Filter.not(Filter.isNull(column));
    return Filter.and(List.of(known, Filter.compare(column, "=", Filter.value(value))));
  }

  private Optional<Filter> compare(
      ResolvedExpression left, String operator, ResolvedExpression right) {
    if (right instanceof ValueLiteralExpression) {
      ValueLiteralExpression literal = (ValueLiteralExpression) right;
      return column(left)
          .flatMap(
              column ->
                  column
                      .compare(operator, literal)
                      .or(() -> exact ? Optional.empty() : column.bound(operator, literal)));
    } else if (left instanceof ValueLiteralExpression) {
      return compare(right, MIRRORED.get(operator), left);
    }
    return column(left).flatMap(a -> column(right).flatMap(b -> a.compare(operator, b)));
  }

  private Optional<Filter> flag(ResolvedExpression expression) {
    return column(expression)
        .filter(column -> column.kind() == Type.Kind.BOOLEAN)
        .map(FilterColumn::reference);
  }

  private Optional<FilterColumn> column(ResolvedExpression expression) {
    return FilterColumn.of(expression, columns);
  }
}
