package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Lake;
import io.lakeio.Table;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the built jar, with nothing else but the lib folder of a Flink distribution. */
class StockDistributionIT {
  private static final String JAR = System.getProperty("lakeio.jar");

  @TempDir Path folder;

  @Test
  void theJarHoldsNothingThatCanClash() throws IOException {
    try (JarFile jar = new JarFile(JAR)) {
      assertThat(jar.stream().filter(entry -> !entry.isDirectory()).map(JarEntry::getName))
          .allMatch(name -> name.startsWith("io/lakeio/") || name.startsWith("META-INF/"))
          .anyMatch(name -> name.endsWith("/liblakeio.so"));
    }
  }

  @Test
  void theDemoRunsWithoutHadoopOrJvmFlags() throws Exception {
    String lib = FlinkFixture.provided("LAKEIO_FLINK_LIB");
    assertThat(new File(lib).list()).noneMatch(name -> name.contains("hadoop"));
    String flight =
        "2013,1,1,NA,515,NA,NA,819,NA,%s,1545,%s,EWR,%s,%s,%d,5,15,2013-01-01T10:00:00Z";
    Path csv =
        Files.write(
            folder.resolve("it's flights.csv"),
            List.of(
                "year" + ",name".repeat(18),
                String.format(flight, "UA", "N1", "IAH", "227", 1400),
                String.format(flight, "AA", "NA", "MIA", "NA", 10),
                String.format(flight, "NA", "N1", "ORD", "NA", 700),
                String.format(flight, "B6", "", "BOS", "", 20)));
    Path warehouse = folder.resolve("lake");
    Path output = folder.resolve("output");

    Process job =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                lib + "/*" + File.pathSeparator + JAR,
                Path.of(System.getProperty("lakeio.root"), "demo", "FlightsJob.java").toString(),
                csv.toString(),
                warehouse.toString())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(job.waitFor(3, TimeUnit.MINUTES)).isTrue();
    } finally {
      job.destroyForcibly();
    }
    assertThat(job.exitValue()).as(Files.readString(output)).isZero();

    try (Lake lake = Lake.connect(Map.of("warehouse", warehouse.toString()))) {
      Table aircraft = lake.table("demo.aircraft");
      assertThat(aircraft.scan().count()).isEqualTo(2);
      for (String row :
          List.of(
              "tailnum = 'N1' AND miles = 2100 AND air_minutes = 227 AND carrier = 'UA' AND last_dest = 'ORD'",
              "tailnum = 'unknown' AND miles = 30 AND air_minutes IS NULL AND last_dest = 'BOS'")) {
        assertThat(aircraft.scan().filter(row + " AND flights = 2").count()).as(row).isEqualTo(1);
      }
    }
  }
}
