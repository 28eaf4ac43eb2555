/* The library among the host's threads and forks. */
#include "harness.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

/* More batches than a write takes before the other thread acts, but not without end. */
enum { MANY_BATCHES = 20000 };

static sem_t started;

static void announce_and_dawdle(int index) {
  if (index == 2) {
    sem_post(&started);
  }
  pause_briefly();
}

struct interruption {
  int (*function)(lakeio_handle, lakeio_call *);
  lakeio_handle handle;
};

static void *interrupt(void *argument) {
  struct interruption *interruption = argument;
  while (sem_wait(&started) != 0) {
  }
  OK(interruption->function(interruption->handle, NULL));
  return NULL;
}

static pthread_t interrupt_once_started(struct interruption *interruption) {
  pthread_t thread;
  CHECK(sem_init(&started, 0, 0) == 0);
  CHECK(pthread_create(&thread, NULL, interrupt, interruption) == 0);
  return thread;
}

static void expect_interrupted_write(lakeio_handle writer, lakeio_handle token,
                                     struct interruption interruption) {
  struct source source = {.batches = MANY_BATCHES, .on_batch = announce_and_dawdle};
  struct ArrowArrayStream stream;
  lakeio_call cancellable = {.cancel = token};
  char *snapshot;
  make_stream(&stream, &source);
  pthread_t thread = interrupt_once_started(&interruption);
  EXPECT(LAKEIO_CANCELLED, lakeio_writer_write(writer, &stream, &cancellable));
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK(source.releases == 1 && source.given < MANY_BATCHES);
  CHECK(lakeio_writer_commit(writer, &snapshot, &call) != LAKEIO_OK);
  CHECK(count_rows() == 0);
}

static void another_thread_cancels_a_write(void) {
  lakeio_handle writer, token;
  OK(lakeio_token_create(&token, &call));
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  expect_interrupted_write(writer, token, (struct interruption){lakeio_cancel, token});
  OK(lakeio_close(token, &call));
}

static void another_thread_closes_a_busy_writer(void) {
  lakeio_handle writer;
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  expect_interrupted_write(writer, 0, (struct interruption){lakeio_close, writer});
}

static void a_token_ends_its_streams_and_later_calls(void) {
  lakeio_call cancellable = {0};
  struct ArrowArrayStream stream;
  int64_t rows;
  commit_rows(0, 1000);
  OK(lakeio_token_create(&cancellable.cancel, &call));
  OK(lakeio_scan(table, NULL, &stream, &cancellable));
  OK(lakeio_stream_code(&stream));
  OK(lakeio_cancel(cancellable.cancel, &call));

  EXPECT(LAKEIO_CANCELLED, drain(&stream, &rows));
  CHECK(strncmp(stream.get_last_error(&stream), "Cancelled: ", 11) == 0);
  stream.release(&stream);
  EXPECT(LAKEIO_CANCELLED, lakeio_scan_count(table, NULL, &rows, &cancellable));
  OK(lakeio_close(cancellable.cancel, &call));
  CHECK(count_rows() == 1000);
}

static void closing_a_token_cancels_nothing(void) {
  lakeio_call cancellable = {0};
  struct ArrowArrayStream stream;
  int64_t rows;
  commit_rows(0, 1000);
  OK(lakeio_token_create(&cancellable.cancel, &call));
  OK(lakeio_scan(table, NULL, &stream, &cancellable));
  OK(lakeio_close(cancellable.cancel, &call));
  OK(drain(&stream, &rows));
  CHECK(rows == 1000);
  stream.release(&stream);
}

static void closing_the_lake_fails_its_streams(void) {
  struct ArrowArrayStream stream;
  int64_t rows;
  commit_rows(0, 1000);
  OK(lakeio_scan(table, NULL, &stream, &call));
  OK(lakeio_close(lake, &call));
  EXPECT(LAKEIO_CANCELLED, drain(&stream, &rows));
  stream.release(&stream);
}

/* Whichever wins the race, the reader gets all rows or an error, never a silent part. */
static void another_thread_closes_the_lake_during_a_read(void) {
  commit_rows(0, 100000);
  commit_rows(50000, 100000);
  for (int round = 0; round < 20; round++) {
    struct ArrowArrayStream stream;
    struct interruption interruption = {lakeio_close, lake};
    int64_t rows;
    OK(lakeio_scan(table, NULL, &stream, &call));
    pthread_t thread = interrupt_once_started(&interruption);
    sem_post(&started);
    int code = drain(&stream, &rows);
    CHECK(code == LAKEIO_CANCELLED || (code == LAKEIO_OK && rows == 150000));
    stream.release(&stream);
    CHECK(pthread_join(thread, NULL) == 0);

    OK(lakeio_connect(lake_config, &lake, &call));
    OK(lakeio_table_open(lake, "t", &table, &call));
  }
}

static void *release_batch(void *argument) {
  struct ArrowArray *batch = argument;
  batch->release(batch);
  return NULL;
}

static void another_thread_releases_a_batch(void) {
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  pthread_t thread;
  commit_rows(0, 1000);
  OK(lakeio_scan(table, NULL, &stream, &call));
  CHECK(stream.get_next(&stream, &batch) == 0);
  CHECK(pthread_create(&thread, NULL, release_batch, &batch) == 0);
  stream.release(&stream);
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK(batch.release == NULL);
}

static void use_after_fork(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
  lakeio_handle out;
  struct ArrowArray next;
  int64_t rows;
  alarm(20);
  EXPECT(LAKEIO_FORKED, lakeio_connect(lake_config, &out, &call));
  CHECK(strstr(call.message, "fork") != NULL);
  EXPECT(LAKEIO_FORKED, lakeio_scan_count(table, NULL, &rows, &call));
  EXPECT(LAKEIO_FORKED, lakeio_close(lake, NULL));

  make_batch(&next, 0, 1);
  EXPECT(LAKEIO_FORKED, lakeio_writer_write_batch(0, &row_schema, &next, &call));
  CHECK(live_batches == 0);

  CHECK(stream->get_next(stream, &next) != 0);
  CHECK(stream->get_last_error(stream) != NULL);
  EXPECT(LAKEIO_FORKED, lakeio_stream_code(stream));

  check_name(batch->children[1], 0, *(const int64_t *)batch->children[0]->buffers[1]);
  batch->release(batch);
  stream->release(stream);
  CHECK(batch->release == NULL && stream->release == NULL);
}

static void a_forked_child_is_refused_and_may_release(void) {
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  int64_t rest;
  int status;
  commit_rows(0, 50000);
  OK(lakeio_scan(table, NULL, &stream, &call));
  CHECK(stream.get_next(&stream, &batch) == 0);

  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    use_after_fork(&stream, &batch);
    _exit(0);
  }
  CHECK(waitpid(child, &status, 0) == child);
  CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 0);

  OK(drain(&stream, &rest));
  CHECK(batch.length + rest == 50000);
  batch.release(&batch);
  stream.release(&stream);
}

const struct test host_tests[] = {
    TEST(another_thread_cancels_a_write),
    TEST(another_thread_closes_a_busy_writer),
    TEST(a_token_ends_its_streams_and_later_calls),
    TEST(closing_a_token_cancels_nothing),
    TEST(closing_the_lake_fails_its_streams),
    TEST(another_thread_closes_the_lake_during_a_read),
    TEST(another_thread_releases_a_batch),
    TEST(a_forked_child_is_refused_and_may_release),
    {NULL, NULL},
};
