package io.lakeio.flink;

import static io.lakeio.flink.FlinkFixture.provided;

import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.UUID;

/** Room for a new lake on the test servers: a prefix in MinIO and a schema in PostgreSQL. */
final class RemoteLake implements AutoCloseable {
  private final String name = "flink_" + UUID.randomUUID().toString().replace("-", "");
  private final String url = provided("LAKEIO_TEST_POSTGRES_URL");

  final Map<String, String> settings =
      Map.of(
          "warehouse",
          "s3://" + provided("LAKEIO_TEST_S3_BUCKET") + "/" + name,
          "catalog",
          url + (url.contains("?") ? "&" : "?") + "search_path=" + name,
          "s3.endpoint",
          provided("LAKEIO_TEST_S3_ENDPOINT"),
          "s3.region",
          "us-east-1",
          "s3.path-style-access",
          "true",
          "s3.access-key-id",
          provided("LAKEIO_TEST_S3_ACCESS_KEY"),
          "s3.secret-access-key",
          provided("LAKEIO_TEST_S3_SECRET_KEY"));

  RemoteLake() throws SQLException {
    execute("CREATE SCHEMA " + name);
  }

  /** A connection to the catalog's database, in its schema. */
  Connection connect() throws SQLException {
    URI server = URI.create(url);
    String[] login = server.getUserInfo().split(":", 2);
    String address = server.getHost() + ":" + server.getPort() + server.getPath();
    return DriverManager.getConnection(
        "jdbc:postgresql://" + address + "?currentSchema=" + name, login[0], login[1]);
  }

  private void execute(String sql) throws SQLException {
    try (Connection connection = connect();
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  @Override
  public void close() throws SQLException {
    execute("DROP SCHEMA " + name + " CASCADE");
  }
}
