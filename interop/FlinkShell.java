import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;

/**
 * Runs each line of its input as a batch SQL statement, in the time zone of its argument, and
 * answers with a line of JSON: the rows, in which every flat value is text. It ends at an error.
 */
public final class FlinkShell {
  public static void main(String[] arguments) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    Configuration configuration = new Configuration();
    configuration.setString("table.local-time-zone", arguments[0]);
    configuration.setString("table.dml-sync", "true");
    configuration.setString("parallelism.default", "2");
    for (String part :
        List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      configuration.setString(part, "127.0.0.1");
    }
    TableEnvironment flink =
        TableEnvironment.create(
            EnvironmentSettings.newInstance()
                .inBatchMode()
                .withConfiguration(configuration)
                .build());
    var statements = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String sql = statements.readLine(); sql != null; sql = statements.readLine()) {
      List<Object> rows = new ArrayList<>();
      try {
        flink.executeSql(sql).collect().forEachRemaining(row -> rows.add(plain(row)));
      } catch (Exception e) {
        e.printStackTrace();
        System.exit(1);
      }
      answers.println(new ObjectMapper().writeValueAsString(rows));
    }
    System.exit(0);
  }

  private static Object plain(Object value) {
    if (value instanceof Row row) {
      return IntStream.range(0, row.getArity()).mapToObj(i -> plain(row.getField(i))).toList();
    } else if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream().map(e -> plain(Row.of(e.getKey(), e.getValue()))).toList();
    } else if (value instanceof Object[] list) {
      return Arrays.stream(list).map(FlinkShell::plain).toList();
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof Float number) {
      return Double.toString(number);
    }
    return value == null ? null : value.toString();
  }
}
