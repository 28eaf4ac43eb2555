package io.lakeio.spark;

import static io.lakeio.spark.SparkFixture.provided;

import java.net.URI;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.sql.SparkSession;
import scala.Option;

/**
 * A standalone Spark cluster with a lake on MinIO and PostgreSQL. The master, two workers and the
 * driver run in this process. Each executor is a child process of the stock distribution, which
 * gets lakeio only as {@code --jars} would give it.
 */
final class Cluster implements AutoCloseable {
  /** Two names for the loopback address: Spark speculates only on another host. */
  private static final List<String> HOSTS = List.of("127.0.0.1", "localhost");

  private final String schema = "spark_" + UUID.randomUUID().toString().replace("-", "");
  private final URI postgres = URI.create(provided("LAKEIO_TEST_POSTGRES_URL"));
  private final List<RpcEnv> daemons = new ArrayList<>();

  final Map<String, String> lakeSettings = new HashMap<>();
  final SparkSession spark;

  Cluster(Path folder) throws Exception {
    String separator = postgres.getQuery() == null ? "?" : "&";
    lakeSettings.put("catalog", postgres + separator + "search_path=" + schema);
    lakeSettings.put("warehouse", "s3://" + provided("LAKEIO_TEST_S3_BUCKET") + "/" + schema);
    lakeSettings.put("s3.region", "us-east-1");
    lakeSettings.put("s3.path-style-access", "true");
    Map.of("endpoint", "ENDPOINT", "access-key-id", "ACCESS_KEY", "secret-access-key", "SECRET_KEY")
        .forEach((key, name) -> lakeSettings.put("s3." + key, provided("LAKEIO_TEST_S3_" + name)));
    administer("CREATE SCHEMA " + schema);

    Path testClasses =
        Path.of(FaultPlugin.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    SparkSession.Builder session =
        SparkSession.builder()
            .master(startDaemons(folder))
            .config("spark.jars", System.getProperty("lakeio.jar"))
            .config("spark.sql.catalog.lake", LakeCatalog.class.getName())
            .config("spark.sql.defaultCatalog", "lake")
            .config("spark.sql.warehouse.dir", folder.resolve("unused").toString())
            .config("spark.sql.shuffle.partitions", "4")
            .config("spark.sql.adaptive.coalescePartitions.enabled", "false")
            .config("spark.sql.artifact.isolation.enabled", "false")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.ui.enabled", "false")
            .config("spark.driver.host", HOSTS.get(0))
            .config("spark.cores.max", "4")
            .config("spark.scheduler.minRegisteredResourcesRatio", "1")
            .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "5m")
            .config("spark.locality.wait", "0")
            .config("spark.speculation", "true")
            .config("spark.speculation.quantile", "0.25")
            .config("spark.speculation.multiplier", "1")
            .config("spark.speculation.minTaskRuntime", "3s")
            .config("spark.speculation.efficiency.enabled", "false")
            .config("spark.plugins", FaultPlugin.class.getName())
            .config("spark.executor.extraClassPath", testClasses.toString())
            .config("spark.executor.extraJavaOptions", "-XX:+UseSerialGC -XX:TieredStopAtLevel=1");
    lakeSettings.forEach((key, value) -> session.config("spark.sql.catalog.lake." + key, value));
    spark = session.getOrCreate();
  }

  private String startDaemons(Path folder) {
    SparkConf conf = new SparkConf().set("spark.master.rest.enabled", "false");
    RpcEnv master = Master.startRpcEnvAndEndpoint(HOSTS.get(0), 0, 0, conf)._1();
    daemons.add(master);
    String[] url = {master.address().toSparkURL()};
    for (String host : HOSTS) {
      String work = folder.resolve(host).toString();
      daemons.add(
          0,
          Worker.startRpcEnvAndEndpoint(
              host, 0, 0, 2, 1024, url, work, Option.apply(daemons.size()), conf, Option.empty()));
    }
    return url[0];
  }

  private void administer(String statement) throws SQLException {
    String[] user = postgres.getUserInfo().split(":", 2);
    String url =
        "jdbc:postgresql://%s:%d%s"
            .formatted(postgres.getHost(), postgres.getPort(), postgres.getPath());
    try (Connection connection = DriverManager.getConnection(url, user[0], user[1])) {
      connection.createStatement().execute(statement);
    }
  }

  @Override
  public void close() throws SQLException {
    spark.stop();
    for (RpcEnv daemon : daemons) {
      daemon.shutdown();
      daemon.awaitTermination();
    }
    SharedLake.closeUnused();
    administer("DROP SCHEMA " + schema + " CASCADE");
  }
}
