import java.io.File;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Folds the flights of nycflights13 into one row for each aircraft, with a Flink SQL streaming job
 * on an embedded cluster. Flink keeps no state for this: the table does the sums.
 *
 * <p>Usage: {@code java -cp "FLINK_LIB/*:lakeio-flink.jar" FlightsJob.java FLIGHTS_CSV WAREHOUSE}
 */
@SuppressWarnings("DefaultPackage") // It runs as a single source file.
public final class FlightsJob {
  private FlightsJob() {}

  public static void main(String[] args) throws Exception {
    if (args.length != 2) {
      System.err.println("usage: FlightsJob.java FLIGHTS_CSV WAREHOUSE");
      System.exit(2);
    }

    Configuration config = new Configuration();
    config.setString("execution.runtime-mode", "streaming");
    config.setString("execution.checkpointing.interval", "1 s");
    config.setString("restart-strategy.type", "none");
    config.setString("pipeline.object-reuse", "true");
    // One reader keeps the file's order, which last_value follows.
    config.setString("parallelism.default", "1");
    config.setString("rest.bind-address", "localhost");
    TableEnvironment flink = TableEnvironment.create(config);

    // Flink's CSV format knows no header, so every column is text until the header is filtered out.
    flink.executeSql(
        "CREATE TEMPORARY TABLE flights ("
            + " `year` STRING, `month` STRING, `day` STRING,"
            + " dep_time STRING, sched_dep_time STRING, dep_delay STRING,"
            + " arr_time STRING, sched_arr_time STRING, arr_delay STRING,"
            + " carrier STRING, flight STRING, tailnum STRING, origin STRING, dest STRING,"
            + " air_time STRING, distance STRING, `hour` STRING, `minute` STRING, time_hour STRING"
            + ") WITH ('connector' = 'filesystem', 'format' = 'csv', 'csv.null-literal' = 'NA',"
            + " 'path' = "
            + literal(new File(args[0]).getAbsolutePath())
            + ")");

    flink.executeSql(
        "CREATE CATALOG lake WITH ('type' = 'lakeio', 'warehouse' = " + literal(args[1]) + ")");
    flink.executeSql("CREATE DATABASE IF NOT EXISTS lake.demo");
    flink.executeSql("DROP TABLE IF EXISTS lake.demo.aircraft");
    flink.executeSql(
        "CREATE TABLE lake.demo.aircraft ("
            + " tailnum STRING PRIMARY KEY NOT ENFORCED,"
            + " flights BIGINT, miles BIGINT, air_minutes BIGINT, carrier STRING, last_dest STRING"
            + ") WITH ("
            + " 'merge-engine' = 'aggregation',"
            + " 'fields.flights.aggregate-function' = 'sum',"
            + " 'fields.miles.aggregate-function' = 'sum',"
            + " 'fields.air_minutes.aggregate-function' = 'sum',"
            + " 'fields.carrier.aggregate-function' = 'last_non_null_value',"
            + " 'fields.last_dest.aggregate-function' = 'last_value')");

    flink
        .executeSql(
            "INSERT INTO lake.demo.aircraft /*+ OPTIONS('sink.parallelism' = '2') */ SELECT"
                + " COALESCE(NULLIF(tailnum, ''), 'unknown'),"
                + " 1,"
                + " CAST(NULLIF(distance, '') AS BIGINT),"
                + " CAST(NULLIF(air_time, '') AS BIGINT),"
                + " NULLIF(carrier, ''),"
                + " NULLIF(dest, '')"
                + " FROM flights WHERE `year` IS DISTINCT FROM 'year'")
        .await();
    System.out.println("Flink folded " + args[0] + " into the table demo.aircraft in " + args[1]);
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
