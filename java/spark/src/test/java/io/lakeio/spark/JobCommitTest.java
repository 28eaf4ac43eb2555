package io.lakeio.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Commit;
import io.lakeio.LakeException;
import io.lakeio.Table;
import io.lakeio.Writer;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Real writes and commits, with the loss of a reply injected. */
class JobCommitTest extends WriteFixture {
  private Table table;
  private JobCommit job;
  private WriterCommitMessage[] messages;
  private Commit commit;

  @BeforeEach
  void stage() {
    create("id INT, v INT", SUMS);
    table = lake.table("t");
    try (Writer writer = table.newWriter()) {
      writer.column(0).appendInt(1);
      writer.column(1).appendInt(5);
      writer.endRow();
      messages = new WriterCommitMessage[] {null, new StagedWrites(null, writer.prepare().get())};
    }
    LakeSettings settings = new LakeSettings(Map.of("warehouse", warehouse()));
    job =
        new JobCommit(new WriteTarget(settings, table.describe().ref()), UnaryOperator.identity());
    commit = table.newCommit(StagedWrites.inOrder(messages)).id("job");
  }

  @AfterEach
  void closeTable() {
    table.close();
  }

  @Test
  void repeatsACommitUntilTheCatalogAnswers() {
    AtomicInteger tries = new AtomicInteger();
    job.settle(
        () -> {
          if (tries.incrementAndGet() == 1) {
            commit.run();
            throw new LakeException.CommitUnknown("the reply was lost");
          } else if (tries.get() == 2) {
            throw new LakeException.StorageError("the catalog is still away");
          }
          return commit.run();
        });
    assertThat(tries).hasValue(3);
    assertRows("1|5");
  }

  @Test
  void keepsTheFilesOfACommitThatMayStillLand() {
    assertFails(
        () ->
            job.settle(
                () -> {
                  Thread.currentThread().interrupt();
                  throw new LakeException.CommitUnknown("the reply was lost");
                }),
        "CommitUnknown");
    assertThat(Thread.interrupted()).isTrue();
    job.abort(messages);
    commit.run();
    assertRows("1|5");
  }

  @Test
  void aCancelledJobStillDeletesItsFiles() {
    assertThat(storedFiles()).isEqualTo(1);
    Thread.currentThread().interrupt();
    job.abort(messages);
    assertThat(Thread.interrupted()).isTrue();
    assertThat(storedFiles()).isZero();
  }
}
