package io.lakeio.spark;

import io.lakeio.Field;
import io.lakeio.Filter;
import io.lakeio.Type;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Translates Spark's predicates. A translation is TRUE, FALSE or NULL for just the rows for which
 * the predicate is, so it is safe under NOT and for deleting rows. Anything else has none.
 */
final class Filters {
  // Well inside the library's limits, since several predicates add up and every split holds them.
  private static final int MAX_TERMS = 10_000;
  private static final int MAX_DEPTH = 64;

  private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();
  private static final long MICROS_PER_DAY = 86_400_000_000L;

  /** Unwinds a translation that cannot be exact. */
  private static final class Inexact extends Exception {
    private static final long serialVersionUID = 1L;

    Inexact() {
      super(null, null, false, false);
    }
  }

  private final List<Field> columns;
  private int terms;

  private Filters(List<Field> columns) {
    this.columns = columns;
  }

  /** Translates a predicate that refers only to these columns. */
  static Optional<Filter> toLake(Predicate predicate, List<Field> columns) {
    try {
      return Optional.of(new Filters(columns).condition(predicate, 0));
    } catch (Inexact e) {
      return Optional.empty();
    }
  }

  /** Translates the conjunction of all the predicates, or nothing. */
  static Optional<Filter> toLake(Predicate[] predicates, List<Field> columns) {
    List<Filter> filters = new ArrayList<>();
    for (Predicate predicate : predicates) {
      toLake(predicate, columns).ifPresent(filters::add);
    }
    return filters.size() == predicates.length
        ? Optional.of(Filter.and(filters))
        : Optional.empty();
  }

  private Filter condition(Expression expression, int depth) throws Inexact {
    require(expression instanceof Predicate && depth < MAX_DEPTH && ++terms <= MAX_TERMS);
    Predicate predicate = (Predicate) expression;
    Expression[] args = predicate.children();
    return switch (predicate.name()) {
      case "ALWAYS_TRUE" -> Filter.and(List.of());
      case "ALWAYS_FALSE" -> Filter.or(List.of());
      case "AND" -> Filter.and(chain(predicate, depth));
      case "OR" -> Filter.or(chain(predicate, depth));
      case "NOT" -> Filter.not(condition(args[0], depth + 1));
      case "IS_NULL" -> Filter.isNull(column(args[0]));
      case "IS_NOT_NULL" -> Filter.not(Filter.isNull(column(args[0])));
      case "=", "<", "<=", ">", ">=" -> compare(args, predicate.name());
      case "<>", "!=" -> compare(args, "!=");
      case "<=>" -> nullSafeEquals(args);
      case "IN" -> in(args);
      case "STARTS_WITH" -> like(args, "", "%");
      case "ENDS_WITH" -> like(args, "%", "");
      case "CONTAINS" -> like(args, "%", "%");
      default -> throw new Inexact();
    };
  }

  /** Spark nests a long AND or OR as deeply as it has terms. */
  private List<Filter> chain(Predicate root, int depth) throws Inexact {
    List<Filter> filters = new ArrayList<>();
    Deque<Expression> pending = new ArrayDeque<>(List.of(root.children()));
    while (!pending.isEmpty()) {
      Expression next = pending.pop();
      if (next instanceof Predicate link && link.name().equals(root.name())) {
        pending.addAll(List.of(link.children()));
      } else {
        filters.add(condition(next, depth + 1));
      }
    }
    return filters;
  }

  private Filter compare(Expression[] args, String operator) throws Inexact {
    Field field = field(args[0] instanceof NamedReference ? args[0] : args[1]);
    return Filter.compare(operand(args[0], field), operator, operand(args[1], field));
  }

  private Filter nullSafeEquals(Expression[] args) throws Inexact {
    Filter left = Filter.isNull(column(args[0]));
    Filter right = Filter.isNull(operand(args[1], field(args[0])));
    Filter equal = Filter.and(List.of(Filter.not(left), Filter.not(right), compare(args, "=")));
    return Filter.or(List.of(Filter.and(List.of(left, right)), equal));
  }

  private Filter in(Expression[] args) throws Inexact {
    // Whether NULL is in an empty list depends on a setting of Spark.
    require(args.length > 1);
    terms += args.length;
    require(terms <= MAX_TERMS);
    Field field = field(args[0]);
    List<Filter> values = new ArrayList<>();
    for (int i = 1; i < args.length; i++) {
      values.add(Filter.value(value(args[i], field)));
    }
    return Filter.in(column(args[0]), values);
  }

  private Filter like(Expression[] args, String before, String after) throws Inexact {
    Object value = value(args[1], field(args[0]));
    require(value instanceof String);
    String escaped = ((String) value).replaceAll("[!%_]", "!$0");
    return Filter.like(column(args[0]), before + escaped + after, "!");
  }

  private Filter operand(Expression expression, Field peer) throws Inexact {
    if (expression instanceof NamedReference) {
      require(isComparable(SparkTypes.toSpark(field(expression)), peer));
      return column(expression);
    }
    return Filter.value(value(expression, peer));
  }

  private Filter column(Expression expression) throws Inexact {
    return Filter.column(path(expression).stream().map(Field::name).toArray(String[]::new));
  }

  private Field field(Expression expression) throws Inexact {
    List<Field> path = path(expression);
    return path.get(path.size() - 1);
  }

  /** The condition of an overwrite has its names as the user spelt them. */
  private List<Field> path(Expression expression) throws Inexact {
    require(expression instanceof NamedReference);
    List<Field> path = new ArrayList<>();
    List<Field> scope = columns;
    for (String name : ((NamedReference) expression).fieldNames()) {
      List<String> names = scope.stream().map(Field::name).toList();
      Field field = scope.get(names.indexOf(Names.find(name, names).orElseThrow(Inexact::new)));
      path.add(field);
      scope = field.type().kind() == Type.Kind.STRUCT ? field.type().children() : List.of();
    }
    return path;
  }

  /** Equal types rule out collations, and comparisons that Spark would make after a cast. */
  private static boolean isComparable(DataType type, Field field) {
    DataType own = SparkTypes.toSpark(field);
    boolean decimals = type instanceof DecimalType && own instanceof DecimalType;
    boolean nested =
        switch (field.type().kind()) {
          case LIST, MAP, STRUCT -> true;
          default -> false;
        };
    return !nested && (decimals || own.equals(type));
  }

  private static Object value(Expression expression, Field field) throws Inexact {
    require(expression instanceof Literal);
    Literal<?> literal = (Literal<?>) expression;
    require(isComparable(literal.dataType(), field));
    Object value = literal.value();
    if (value == null) {
      return null;
    }
    return switch (field.type().kind()) {
      case STRING -> text(value);
      case DECIMAL -> ((Decimal) value).toJavaBigDecimal();
      case DATE -> date((Integer) value);
      case TIME -> time((Long) value);
      case TIMESTAMP -> timestamp((Long) value, field.type());
      default -> value;
    };
  }

  /** Spark's strings need not be valid UTF-8. */
  private static String text(Object value) throws Inexact {
    String text = value.toString();
    require(UTF8String.fromString(text).equals(value));
    return text;
  }

  private static LocalDate date(long day) throws Inexact {
    require(day >= FIRST_DAY && day <= LAST_DAY);
    return LocalDate.ofEpochDay(day);
  }

  private static LocalTime time(long micros) throws Inexact {
    require(micros >= 0 && micros < MICROS_PER_DAY);
    return LocalTime.ofNanoOfDay(micros * 1000);
  }

  private static Object timestamp(long micros, Type type) throws Inexact {
    date(Math.floorDiv(micros, MICROS_PER_DAY));
    Instant instant = Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    return type.zone().isEmpty() ? LocalDateTime.ofInstant(instant, ZoneOffset.UTC) : instant;
  }

  private static void require(boolean exact) throws Inexact {
    if (!exact) {
      throw new Inexact();
    }
  }
}
