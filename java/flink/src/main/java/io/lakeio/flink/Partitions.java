package io.lakeio.flink;

import io.lakeio.Batch;
import io.lakeio.BatchStream;
import io.lakeio.Filter;
import io.lakeio.Table;
import io.lakeio.TableInfo;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogPartitionSpec;

/** Names a table's partitions as Flink does, by a text for each term. */
final class Partitions {
  /** One term of the library's description, as in {@code region="eu", day(ts)=2026-01-31}. */
  private static final Pattern TERM =
      Pattern.compile("(?s)(.+?)=(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|([^,]*+))(?:, |\\z)");

  private static final Pattern ESCAPE =
      Pattern.compile("\\\\(?:x(\\w{2})|u(\\w{4})|U(\\w{8})|(.))");
  private static final String ESCAPE_LETTERS = "abfnrtv";
  private static final String ESCAPED = "\007\b\f\n\r\t\013";

  private Partitions() {}

  /** The partitions that have files, and these values. A value that is null stands for NULL. */
  static List<CatalogPartitionSpec> list(Table table, Map<String, String> having) {
    List<CatalogPartitionSpec> found = new ArrayList<>();
    try (BatchStream view = table.inspect("partitions")) {
      for (Batch next = view.next(); next != null; next = view.next()) {
        try (Batch batch = next) {
          for (int row = 0; row < batch.size(); row++) {
            Map<String, String> spec = parse(batch.column(0).getString(row));
            if (!spec.isEmpty() && spec.entrySet().containsAll(having.entrySet())) {
              found.add(new CatalogPartitionSpec(spec));
            }
          }
        }
      }
    }
    return found;
  }

  private static Map<String, String> parse(String description) {
    Map<String, String> spec = new LinkedHashMap<>();
    for (Matcher term = TERM.matcher(description); term.find(); ) {
      if (term.group(2) != null) {
        spec.put(term.group(1), ESCAPE.matcher(term.group(2)).replaceAll(Partitions::unescape));
      } else {
        spec.put(term.group(1), term.group(3).equals("NULL") ? null : term.group(3));
      }
    }
    return spec;
  }

  private static String unescape(MatchResult escape) {
    String single = escape.group(4);
    int code;
    if (single == null) {
      code = Integer.parseInt(escape.group().substring(2), 16);
    } else {
      int letter = ESCAPE_LETTERS.indexOf(single);
      code = letter < 0 ? single.charAt(0) : ESCAPED.charAt(letter);
    }
    return Matcher.quoteReplacement(Character.toString(code));
  }

  /** The rows of the partitions with these values, of some or all partition columns. */
  static Filter rows(TableInfo table, Map<String, String> spec) {
    List<String> keys = CatalogTables.partitionKeys(table);
    if (spec.isEmpty() || !keys.containsAll(spec.keySet())) {
      throw new ValidationException(
          String.format(
              "%s does not name a partition of %s, whose partition columns are %s",
              spec.keySet(), table.name(), keys));
    }
    return Filters.partition(spec, table.definition().columns());
  }
}
