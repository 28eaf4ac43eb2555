package io.lakeio;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;

/**
 * A condition on rows, or a column or a value in one. It is immutable, and the library checks it
 * when it is used. docs/filters.md says how values compare.
 */
public final class Filter implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String json;

  private Filter(JsonElement json) {
    this.json = json.toString();
  }

  /** The text of a SQL {@code WHERE} clause. It cannot be a part of another filter. */
  public static Filter sql(String condition) {
    return new Filter(new JsonPrimitive(condition));
  }

  /** A column, and then the members of structs that lead into it. */
  public static Filter column(String... path) {
    JsonObject node = new JsonObject();
    node.add("column", Json.array(List.of(path)));
    return new Filter(node);
  }

  /**
   * A literal: null, a Boolean, a Number, a String, a byte[], a LocalDate, a LocalTime, a
   * LocalDateTime or an Instant. Years run from 0 to 9999.
   */
  public static Filter value(Object value) {
    if (value == null) {
      return literal(null, JsonNull.INSTANCE);
    } else if (value instanceof Boolean) {
      return literal(null, new JsonPrimitive((Boolean) value));
    } else if (value instanceof String) {
      return literal(null, new JsonPrimitive((String) value));
    } else if (value instanceof Float || value instanceof Double) {
      double number = ((Number) value).doubleValue();
      return typed(Double.isFinite(number) ? "number" : null, Double.toString(number));
    } else if (value instanceof BigDecimal) {
      return typed("number", ((BigDecimal) value).toPlainString());
    } else if (value instanceof Number) {
      return typed("number", value.toString());
    } else if (value instanceof byte[]) {
      return typed("binary", hexadecimal((byte[]) value));
    } else if (value instanceof LocalDate) {
      return typed("date", value.toString());
    } else if (value instanceof LocalTime) {
      return typed("time", DateTimeFormatter.ISO_LOCAL_TIME.format((LocalTime) value));
    } else if (value instanceof LocalDateTime) {
      return typed("timestamp", wallClock((LocalDateTime) value));
    } else if (value instanceof Instant) {
      LocalDateTime utc = LocalDateTime.ofInstant((Instant) value, ZoneOffset.UTC);
      return typed("timestamp", wallClock(utc) + "Z");
    }
    throw new LakeException.InvalidInput("a filter cannot hold a " + value.getClass().getName());
  }

  private static String wallClock(LocalDateTime time) {
    return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time).replace('T', ' ');
  }

  private static String hexadecimal(byte[] bytes) {
    StringBuilder text = new StringBuilder();
    for (byte b : bytes) {
      text.append(Character.forDigit((b >> 4) & 15, 16)).append(Character.forDigit(b & 15, 16));
    }
    return text.toString();
  }

  private static Filter typed(String type, String text) {
    return literal(type, new JsonPrimitive(text));
  }

  private static Filter literal(String type, JsonElement value) {
    JsonObject node = new JsonObject();
    if (type != null) {
      node.addProperty("type", type);
    }
    node.add("value", value);
    return new Filter(node);
  }

  /** Compares two columns or values by one of {@code = != < <= > >=}. */
  public static Filter compare(Filter left, String operator, Filter right) {
    return apply(operator, List.of(left, right));
  }

  public static Filter in(Filter operand, List<Filter> values) {
    List<Filter> arguments = new ArrayList<>(values);
    arguments.add(0, operand);
    return apply("in", arguments);
  }

  /** Matches a pattern in which nothing escapes {@code %} and {@code _}. */
  public static Filter like(Filter column, String pattern) {
    return apply("like", List.of(column, value(pattern)));
  }

  public static Filter like(Filter column, String pattern, String escape) {
    return apply("like", List.of(column, value(pattern), value(escape)));
  }

  public static Filter isNull(Filter operand) {
    return apply("is_null", List.of(operand));
  }

  public static Filter not(Filter condition) {
    return apply("not", List.of(condition));
  }

  /** With no conditions it is true. */
  public static Filter and(List<Filter> conditions) {
    return apply("and", conditions);
  }

  /** With no conditions it is false. */
  public static Filter or(List<Filter> conditions) {
    return apply("or", conditions);
  }

  private static Filter apply(String operator, List<Filter> arguments) {
    JsonArray args = new JsonArray();
    arguments.forEach(argument -> args.add(argument.toJson()));
    JsonObject node = new JsonObject();
    node.addProperty("op", operator);
    node.add("args", args);
    return new Filter(node);
  }

  JsonElement toJson() {
    return Json.parse(json);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Filter && json.equals(((Filter) other).json);
  }

  @Override
  public int hashCode() {
    return json.hashCode();
  }

  /** The JSON form. */
  @Override
  public String toString() {
    return json;
  }
}
