package io.lakeio.spark;

import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.internal.SQLConf;

/** The lake's names keep their case, and Spark's users expect it not to matter. */
final class Names {
  private Names() {}

  /** Finds the name itself, or else the only one that Spark takes for the same. */
  static Optional<String> find(String name, List<String> known) {
    if (known.contains(name)) {
      return Optional.of(name);
    }
    List<String> alike = known.stream().filter(name::equalsIgnoreCase).toList();
    boolean found = alike.size() == 1 && !SQLConf.get().caseSensitiveAnalysis();
    return found ? Optional.of(alike.get(0)) : Optional.empty();
  }

  /** Refers to a column whatever characters its name holds. */
  static NamedReference column(String name) {
    return Expressions.column(quote(name));
  }

  static String quote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }
}
