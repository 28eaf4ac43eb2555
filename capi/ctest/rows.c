/* Arrow input, made by hand so that tests can damage it and watch its release. */
#include "harness.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_SIZE = 24 };

int live_batches;

static void release_schema(struct ArrowSchema *schema) {
  schema->release = NULL;
}

static struct ArrowSchema id_field = {.format = "l", .name = "id", .release = release_schema};
static struct ArrowSchema name_field = {
    .format = "u", .name = "name", .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
static struct ArrowSchema *fields[] = {&id_field, &name_field};
struct ArrowSchema row_schema = {
    .format = "+s", .name = "", .n_children = 2, .children = fields, .release = release_schema};

struct storage {
  struct ArrowArray id, name, *columns[2];
  const void *batch_buffers[1], *id_buffers[2], *name_buffers[3];
  size_t size;
  int64_t values[]; /* the ids, then the offsets, then the text */
};

static void release_column(struct ArrowArray *column) {
  column->release = NULL;
}

static void release_batch(struct ArrowArray *batch) {
  struct storage *storage = batch->private_data;
  /* Through a volatile pointer, or the compiler drops a store to memory that is freed next. */
  void *(*volatile overwrite)(void *, int, size_t) = memset;
  overwrite(storage, 0xA5, storage->size);
  free(storage);
  batch->release = NULL;
  live_batches--;
}

void make_batch(struct ArrowArray *batch, int64_t first_id, int64_t rows) {
  size_t size = sizeof(struct storage) + (rows + 1) * (sizeof(int64_t) * 2 + NAME_SIZE);
  struct storage *s = calloc(1, size);
  CHECK(s != NULL);
  int32_t *offsets = (int32_t *)(s->values + rows);
  char *text = (char *)(offsets + rows + 1);
  for (int64_t row = 0; row < rows; row++) {
    s->values[row] = first_id + row;
    offsets[row + 1] = offsets[row] + sprintf(text + offsets[row], "n%" PRId64, first_id + row);
  }

  s->size = size;
  s->id_buffers[1] = s->values;
  s->name_buffers[1] = offsets;
  s->name_buffers[2] = text;
  s->id = (struct ArrowArray){
      .length = rows, .n_buffers = 2, .buffers = s->id_buffers, .release = release_column};
  s->name = (struct ArrowArray){
      .length = rows, .n_buffers = 3, .buffers = s->name_buffers, .release = release_column};
  s->columns[0] = &s->id;
  s->columns[1] = &s->name;
  *batch = (struct ArrowArray){.length = rows,
                               .n_buffers = 1,
                               .buffers = s->batch_buffers,
                               .n_children = 2,
                               .children = s->columns,
                               .release = release_batch,
                               .private_data = s};
  live_batches++;
}

void check_name(const struct ArrowArray *names, int64_t row, int64_t id) {
  const int32_t *offsets = names->buffers[1];
  const char *text = names->buffers[2];
  char want[NAME_SIZE];
  int length = sprintf(want, "n%" PRId64, id);
  CHECK(names->offset == 0);
  CHECK(offsets[row + 1] - offsets[row] == length);
  CHECK(memcmp(text + offsets[row], want, length) == 0);
}

static int source_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  (void)stream;
  *out = row_schema;
  return 0;
}

static int source_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  struct source *source = stream->private_data;
  if (source->given == source->batches) {
    out->release = NULL;
    return source->fails ? EIO : 0;
  }
  if (source->on_batch != NULL) {
    source->on_batch(source->given);
  }
  make_batch(out, (int64_t)source->given++ * SOURCE_ROWS, SOURCE_ROWS);
  return 0;
}

static const char *source_error(struct ArrowArrayStream *stream) {
  (void)stream;
  return SOURCE_FAILURE;
}

static void source_release(struct ArrowArrayStream *stream) {
  ((struct source *)stream->private_data)->releases++;
  stream->release = NULL;
}

void make_stream(struct ArrowArrayStream *stream, struct source *source) {
  *stream = (struct ArrowArrayStream){.get_schema = source_schema,
                                      .get_next = source_next,
                                      .get_last_error = source_error,
                                      .release = source_release,
                                      .private_data = source};
}
