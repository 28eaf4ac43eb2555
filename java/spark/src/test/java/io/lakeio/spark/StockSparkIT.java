package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.jar.JarFile;
import java.util.zip.ZipEntry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the built jar as a user would: on a stock Spark, with only --jars and the catalog. */
class StockSparkIT {
  private static final String JAR = System.getProperty("lakeio.jar");

  @Test
  void theJarBringsOnlyItsOwnClasses() throws IOException {
    try (JarFile jar = new JarFile(JAR)) {
      assertThat(jar.stream().map(ZipEntry::getName).filter(name -> name.endsWith(".class")))
          .isNotEmpty()
          .allMatch(name -> name.startsWith("io/lakeio/"));
    }
  }

  @Test
  void aPythonJobWritesReadsAndStreams(@TempDir Path folder) throws Exception {
    String home = System.getenv("LAKEIO_SPARK_HOME");
    assertThat(home).as("LAKEIO_SPARK_HOME").isNotNull();
    Path script = Path.of(System.getProperty("lakeio.root"), "examples", "spark", "orders.py");
    Path output = folder.resolve("output");
    Path log = folder.resolve("log");
    ProcessBuilder submit =
        new ProcessBuilder(
                home + "/bin/spark-submit",
                "--master=local[2]",
                "--jars=" + JAR,
                "--conf=spark.sql.catalog.lake=io.lakeio.spark.LakeCatalog",
                "--conf=spark.sql.catalog.lake.warehouse=lake",
                "--conf=spark.ui.enabled=false",
                script.toString())
            .directory(folder.toFile())
            .redirectOutput(output.toFile())
            .redirectError(log.toFile());
    submit.environment().put("SPARK_HOME", home);
    submit.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    submit.environment().put("JAVA_HOME", System.getProperty("java.home"));
    // Surefire passes the tests' own class path on in this variable.
    submit.environment().remove("CLASSPATH");

    Process job = submit.start();
    boolean ended = job.waitFor(5, TimeUnit.MINUTES);
    job.descendants().forEach(ProcessHandle::destroyForcibly);
    job.destroyForcibly();
    assertThat(ended && job.exitValue() == 0)
        .as(Files.readString(output) + Files.readString(log))
        .isTrue();
    assertThat(Files.readAllLines(output))
        .containsSubsequence(
            "now: [(1, 'tea', 5), (2, 'café', 1), (3, 'rye', 4)]",
            "first: [(1, 'tea', 2), (2, 'café', 1)]",
            "shouted: [('CAFÉ',)]",
            "changes: [(1, 2, '-U'), (1, 5, '+U'), (3, 4, '+I')]");
  }
}
