package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;

/** Collects the rows of a query that does not end. The fixture cancels its job. */
final class Follower {
  final JobClient job;

  private final BlockingQueue<Row> rows = new LinkedBlockingQueue<>();
  private volatile RuntimeException failure;

  Follower(TableResult result) {
    job = result.getJobClient().orElseThrow();
    Thread collector =
        new Thread(
            () -> {
              try {
                result.collect().forEachRemaining(rows::add);
              } catch (RuntimeException e) {
                failure = e;
              }
            });
    collector.setDaemon(true);
    collector.start();
  }

  /** Waits for so many more rows. */
  List<Row> next(int count) throws InterruptedException {
    FlinkFixture.await(count + " rows have come", () -> rows.size() >= count || failure != null);
    if (rows.size() < count) {
      throw failure;
    }
    List<Row> taken = new ArrayList<>();
    rows.drainTo(taken, count);
    return taken;
  }

  /** Checks that the next rows are these, in any order. */
  void expect(Row... expected) throws InterruptedException {
    assertThat(next(expected.length)).containsExactlyInAnyOrder(expected);
  }

  /** Waits for the job to fail, and returns the causes. */
  String failure() throws InterruptedException {
    FlinkFixture.await("the job has failed", () -> failure != null);
    return FlinkFixture.causes(failure);
  }
}
