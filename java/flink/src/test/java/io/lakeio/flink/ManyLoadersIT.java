package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeio.LibraryInfo;
import java.io.File;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.junit.jupiter.api.Test;

/** Ships the built jar with each job, as users of a session cluster do. */
class ManyLoadersIT extends FlinkFixture {
  private static final int WARM_UP = 10;
  private static final int JOBS = 50;
  private static final long ROWS = 1000;

  /** Notes the copy of the native binding that its job has. It comes from the test's own loader. */
  private static final class Witness extends RichMapFunction<Long, Long> {
    private static final long serialVersionUID = 1L;

    static final Set<Class<?>> BINDINGS = ConcurrentHashMap.newKeySet();

    private final boolean fails;

    Witness(boolean fails) {
      this.fails = fails;
    }

    @Override
    public void open(OpenContext context) throws ClassNotFoundException {
      ClassLoader loader = getRuntimeContext().getUserCodeClassLoader();
      BINDINGS.add(Class.forName("io.lakeio.Native", true, loader));
    }

    @Override
    public Long map(Long n) {
      if (fails && n == ROWS) {
        throw new IllegalStateException("the injected failure");
      }
      return n;
    }
  }

  @Test
  void fiftyJobsLeakNoThreadsHandlesOrMemory() throws Exception {
    sql(Folding.createTable());
    configure("pipeline.jars=" + new File(System.getProperty("lakeio.jar")).toURI());
    long handles = LibraryInfo.get().handles();
    long memory = LibraryInfo.get().memoryBytes();
    int warmThreads = 0;
    int succeeded = 0;
    for (int job = 1; job <= JOBS; job++) {
      boolean fails = job % 5 == 0;
      DataStream<Long> numbers = streams.fromSequence(1, ROWS).map(new Witness(fails), Types.LONG);
      new LakeSinkBuilder(lakeSettings, "t").write(Folding.rows(numbers));
      if (fails) {
        assertThatThrownBy(streams::execute).hasStackTraceContaining("the injected failure");
      } else {
        streams.execute();
        succeeded++;
      }
      await("the job's handles are closed", () -> LibraryInfo.get().handles() == handles);
      warmThreads = job == WARM_UP ? threads() : warmThreads;
    }

    assertThat(Witness.BINDINGS).hasSize(JOBS).doesNotContain(Class.forName("io.lakeio.Native"));
    assertThat(LibraryInfo.get().memoryBytes()).isEqualTo(memory);
    assertThat(Thread.getAllStackTraces().keySet())
        .noneMatch(thread -> thread.getName().contains("lakeio"));
    // Flink's pools and the library's grow a little; a leak would add a thread for each job.
    int allowed = warmThreads + (JOBS - WARM_UP) / 2;
    await("the threads are at most " + allowed, () -> threads() <= allowed);
    assertThat(StoredRows.of(lake, "t").stream().mapToLong(row -> row.<Long>getFieldAs(1)).sum())
        .isEqualTo(succeeded * ROWS * (ROWS + 1) / 2);
  }

  /** All threads of the process, the library's too. */
  private static int threads() {
    return new File("/proc/self/task").list().length;
  }
}
