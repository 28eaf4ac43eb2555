package io.lakeio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ClosingTest extends LakeFixture {
  @Test
  void closingTwiceAndInAnyOrderIsHarmless() throws Exception {
    Table table = createOrders(1);
    Writer writer = table.newWriter();
    BatchStream stream = table.scan().read();
    Batch batch = stream.next();
    for (AutoCloseable each : List.of(lake, table, writer, stream, lake, table, writer, stream)) {
      each.close();
    }
    assertThat(batch.column(1).getString(0)).isEqualTo("note 0");
    batch.close();
    batch.close();

    assertThatThrownBy(lake::databases).hasMessage("the lake is closed");
    assertThatThrownBy(table::describe).hasMessage("the table is closed");
    assertThatThrownBy(writer::endRow).hasMessage("the writer is closed");
    assertThatThrownBy(stream::next).hasMessage("the stream is closed");
  }

  @Test
  void aClosedBatchRefusesReadsButACopyLives() {
    try (BatchStream stream = createOrders(1).scan().read()) {
      Batch batch = stream.next();
      Column notes = batch.column(1);
      Column copy = notes.copy();
      batch.close();

      assertThatThrownBy(() -> notes.getString(0)).hasMessageContaining("closed");
      assertThatThrownBy(notes::bytes).hasMessageContaining("closed");
      assertThatThrownBy(notes::copy).hasMessageContaining("closed");
      assertThatThrownBy(() -> batch.column(0)).hasMessageContaining("closed");
      assertThat(copy.getString(0)).isEqualTo("note 0");
    }
  }

  @Test
  void anotherThreadCannotFreeABatchUnderItsReader() {
    try (BatchStream stream = createOrders(1).scan().read()) {
      Batch batch = stream.next();
      Column ids = batch.column(0);
      assertThatThrownBy(CompletableFuture.supplyAsync(() -> ids.getLong(0))::join)
          .hasMessageContaining("is reading this batch");

      long handles = LibraryInfo.get().handles();
      CompletableFuture.runAsync(batch::close).join();
      assertThat(LibraryInfo.get().handles()).isEqualTo(handles);
      assertThatThrownBy(() -> ids.getLong(0)).hasMessageContaining("closed");
      assertThat(LibraryInfo.get().handles()).isLessThan(handles);
    }
  }

  @Test
  void closingDuringAReadGivesAllRowsOrCancelled() {
    Table table = createOrders(20_000);
    for (int round = 0; round < 30; round++) {
      BatchStream stream = table.scan().read();
      CompletableFuture<Integer> reader = CompletableFuture.supplyAsync(() -> rows(stream).size());
      LockSupport.parkNanos(round * 200_000L);
      stream.close();
      try {
        assertThat(reader.join()).isEqualTo(20_000);
      } catch (CompletionException e) {
        assertThat(e).hasCauseInstanceOf(LakeException.Cancelled.class);
      }
    }
  }

  @Test
  void anInterruptedThreadStillCloses() {
    long handles = LibraryInfo.get().handles();
    createOrders(1);
    Thread.currentThread().interrupt();
    lake.close();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(LibraryInfo.get().handles()).isEqualTo(handles - 1);
  }

  @Test
  void anInterruptedWriterCommitsNothing() {
    Table table = createOrders();
    try (Writer writer = table.newWriter()) {
      add(writer, 1, "lost");
      Thread.currentThread().interrupt();
      Throwable failure = catchThrowable(writer::commit);
      assertThat(Thread.interrupted()).isTrue();
      assertThat(failure).isInstanceOf(LakeException.Cancelled.class);
      assertThatThrownBy(writer::commit).isSameAs(failure);
    }
    assertThat(table.describe().snapshot()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"interrupt", "close stream", "close lake"})
  void aBlockedReadIsCancelled(String how) throws Exception {
    String split = createOrders(1).scan().splits().get(0);
    try (FaultyS3 server = new FaultyS3();
        Lake remote = Lake.connectLazily(server.settings(folder))) {
      server.stall();
      try (BatchStream stream = remote.read(split, 0)) {
        Map<String, Consumer<Thread>> ways =
            Map.of(
                "interrupt", Thread::interrupt,
                "close stream", thread -> stream.close(),
                "close lake", thread -> remote.close());
        assertCancelled(server, stream::next, ways.get(how));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBlockedWriteIsCancelled(boolean byInterrupt) throws Exception {
    try (FaultyS3 server = new FaultyS3();
        Lake remote = Lake.connect(server.settings(folder));
        Writer writer = remote.createTable("t", TableDefinition.of(ORDERS)).newWriter()) {
      add(writer, 1, "stuck");
      server.stall();
      assertCancelled(
          server, writer::prepare, byInterrupt ? Thread::interrupt : t -> writer.close());
    }
  }

  private static void assertCancelled(FaultyS3 server, Callable<?> call, Consumer<Thread> cancel)
      throws InterruptedException {
    FutureTask<?> task = new FutureTask<>(call);
    Thread thread = new Thread(task);
    thread.start();
    server.awaitStalledRequest();
    cancel.accept(thread);
    assertThatThrownBy(() -> task.get(20, TimeUnit.SECONDS))
        .hasCauseInstanceOf(LakeException.Cancelled.class);
  }
}
