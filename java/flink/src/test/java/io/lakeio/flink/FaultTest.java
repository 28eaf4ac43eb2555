package io.lakeio.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeio.Table;
import io.lakeio.flink.FaultySink.Point;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Drives one stream into MinIO and PostgreSQL through every kind of fault, in a seeded order. */
class FaultTest extends FlinkFixture {
  private interface Fault {
    /** Returns once the fault has been seen to happen. */
    void inject() throws Exception;
  }

  /** Swallows PostgreSQL's reply to the committer's COMMIT, once {@link #nextOutage} is set. */
  private final class ReplyLoser implements LoopbackProxy.Tap {
    /** A new snapshot's operation as a parameter, which writers and upkeep never send. */
    private static final String WRITE = "\0\0\0\5write";

    private volatile boolean publishes;

    @Override
    public boolean request(String bytes) {
      if (bytes.contains(WRITE)) {
        publishes = true;
      }
      return true;
    }

    @Override
    public boolean reply(String bytes) {
      if (!publishes || !bytes.contains("COMMIT\0")) {
        return true;
      }
      publishes = false;
      Duration outage = nextOutage.getAndSet(null);
      if (outage != null && !outage.isZero()) {
        proxy.cut(outage);
      }
      return outage == null;
    }
  }

  /** How long the catalog is out of reach after the next reply is lost; null to lose none. */
  private final AtomicReference<Duration> nextOutage = new AtomicReference<>();

  private Random random;
  private LoopbackProxy proxy;
  private Table table;
  private JobClient job;
  private int writers;
  private volatile boolean finished;

  static LongStream seeds() {
    return LongStream.rangeClosed(
        1, Long.parseLong(System.getenv().getOrDefault("LAKEIO_TEST_SEEDS", "1")));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void sumsStayExactInEverySnapshot(long seed) throws Exception {
    System.out.println("FaultTest seed " + seed);
    random = new Random(seed);
    useRemoteLake();
    sql(Folding.createTable("'bucket' = '" + (2 + random.nextInt(6)) + "'"));
    FutureTask<Long> upkeep = new FutureTask<>(this::checkAndCleanUp);
    try (LoopbackProxy opened = new LoopbackProxy(lakeSettings.get("catalog"), ReplyLoser::new);
        Table open = lake.table("t")) {
      proxy = opened;
      table = open;
      writers = 2 + random.nextInt(3);
      start();
      new Thread(upkeep).start();
      try {
        for (Fault fault : faults()) {
          awaitProgress();
          Thread.sleep(random.nextInt(150));
          fault.inject();
        }
        awaitProgress();
        Brake.RELEASED.set(true);
        job.getJobExecutionResult().get();
      } finally {
        finished = true;
      }
      assertThat(upkeep.get()).as("snapshots that expired meanwhile").isPositive();
      assertThat(TestLog.lines()).noneMatch(line -> line.contains("older than what it wrote"));
      assertThat(table.history().vacuum(Duration.ZERO, false))
          .as("the files of failed attempts")
          .isNotEmpty();
    }
    Folding.assertComplete(lake);
  }

  private List<Fault> faults() {
    List<Fault> faults = new ArrayList<>();
    for (Point point : Point.values()) {
      faults.add(() -> fail(point));
    }
    faults.add(this::killTaskManager);
    faults.add(this::abortCheckpoint);
    faults.add(() -> loseReply(Duration.ZERO));
    faults.add(() -> loseReply(Duration.ofMillis(500)));
    faults.add(this::rescale);
    Collections.shuffle(faults, random);
    return faults;
  }

  private void start(String... more) throws Exception {
    List<String> settings = new ArrayList<>(List.of(more));
    settings.add("execution.checkpointing.interval=100 ms");
    settings.add("execution.checkpointing.tolerable-failed-checkpoints=1000");
    settings.add("restart-strategy.type=fixed-delay");
    settings.add("restart-strategy.fixed-delay.attempts=100");
    settings.add("restart-strategy.fixed-delay.delay=50 ms");
    configure(settings.toArray(new String[0]));
    Map<String, String> throughProxy = new HashMap<>(lakeSettings);
    throughProxy.put("catalog", proxy.url());
    DataStream<Long> numbers =
        Folding.numbers(streams, false)
            .transform("Decliner", Types.LONG, new Decliner<>())
            .setParallelism(1);
    Folding.rows(numbers)
        .sinkTo(new FaultySink(throughProxy, table.describe(), WriteOperation.APPEND))
        .setParallelism(writers)
        .uid("sink");
    job = streams.executeAsync();
  }

  /** A recovery commits once, so only the second step shows that the job runs again. */
  private void awaitProgress() throws InterruptedException {
    for (int step = 0; step < 2; step++) {
      long staged = FaultySink.STAGINGS.get();
      await("the writers stage", () -> FaultySink.STAGINGS.get() >= staged + writers);
      long before = Folding.reached(lake);
      await("more rows are committed", () -> Folding.reached(lake) > before);
    }
  }

  private void fail(Point point) throws InterruptedException {
    FaultySink.FAIL_AT.set(point);
    await(
        "a task fails " + point,
        () -> TestLog.lines().stream().anyMatch(line -> line.contains("injected " + point)));
  }

  private void killTaskManager() throws Exception {
    long before = attempt();
    TestCluster.killTaskManager();
    await("the job restarts", () -> attempt() > before);
  }

  private long attempt() {
    return TestCluster.get()
        .getExecutionGraph(job.getJobID())
        .join()
        .getAllExecutionVertices()
        .iterator()
        .next()
        .getCurrentExecutionAttempt()
        .getAttemptNumber();
  }

  /** Aborts checkpoints until one has reached some writers and missed one that lagged. */
  private void abortCheckpoint() throws InterruptedException {
    int torn = FaultySink.TORN_CHECKPOINTS.get();
    while (FaultySink.TORN_CHECKPOINTS.get() == torn) {
      CompletableFuture<Void> resume = new CompletableFuture<>();
      FaultySink.STALL.set(resume);
      try {
        await("a writer stalls", () -> FaultySink.STALL.get() == null);
        await(
            "a checkpoint begins", () -> Decliner.LAST_BARRIER.get() > Brake.LAST_CHECKPOINT.get());
        long checkpoint = Decliner.LAST_BARRIER.get();
        // If the other writers miss the barrier too, or the checkpoint was done, this repeats.
        Thread.sleep(200);
        Decliner.decline(checkpoint);
        await(
            "the checkpoint ends",
            () -> Math.max(Decliner.LAST_ABORTED.get(), Brake.LAST_CHECKPOINT.get()) >= checkpoint);
      } finally {
        resume.complete(null);
      }
      awaitProgress();
    }
  }

  private void loseReply(Duration outage) throws InterruptedException {
    nextOutage.set(outage);
    await("a commit's reply is lost", () -> nextOutage.get() == null);
  }

  private void rescale() throws Exception {
    String savepoint = Jobs.stop(job, folder);
    job.getJobExecutionResult().get();
    writers = 2 + (writers - 1 + random.nextInt(3)) % 4;
    start("execution.state-recovery.path=" + savepoint);
  }

  /** Checks each snapshot before it lets it expire, and returns how many did. */
  private long checkAndCleanUp() throws InterruptedException {
    long expired = 0;
    long checked = 0;
    while (!finished) {
      checked = Folding.assertWholeCheckpoints(lake, checked);
      table.history().setConsumer("checker", checked);
      expired += table.history().expireSnapshots(10, Duration.ZERO);
      table.history().vacuum(Duration.ofMinutes(10), false);
      Thread.sleep(200);
    }
    Folding.assertWholeCheckpoints(lake, checked);
    return expired;
  }
}
