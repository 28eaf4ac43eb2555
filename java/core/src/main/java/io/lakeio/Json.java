package io.lakeio;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The few JSON shapes of the C API. Gson is relocated, so it must stay out of the public API. */
final class Json {
  private Json() {}

  static JsonObject parseObject(String text) {
    return JsonParser.parseString(text).getAsJsonObject();
  }

  static JsonElement parse(String text) {
    return JsonParser.parseString(text);
  }

  /** The C API leaves out a number that is 0. */
  static long number(JsonObject object, String key) {
    return object.has(key) ? object.get(key).getAsLong() : 0;
  }

  static JsonArray parseArray(String text) {
    return JsonParser.parseString(text).getAsJsonArray();
  }

  static JsonArray array(List<String> values) {
    JsonArray array = new JsonArray();
    values.forEach(array::add);
    return array;
  }

  static JsonObject object(Map<String, String> values) {
    JsonObject object = new JsonObject();
    values.forEach(object::addProperty);
    return object;
  }

  static List<String> toList(JsonElement array) {
    List<String> values = new ArrayList<>();
    array.getAsJsonArray().forEach(value -> values.add(value.getAsString()));
    return Collections.unmodifiableList(values);
  }

  static Map<String, String> toMap(JsonElement object) {
    Map<String, String> values = new TreeMap<>();
    object.getAsJsonObject().asMap().forEach((key, value) -> values.put(key, value.getAsString()));
    return Collections.unmodifiableMap(values);
  }
}
