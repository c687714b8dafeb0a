// `softmax(queries @ keys + addends) @ values` in floats, a few queries at a time, so that the
// scores never leave the cache. Every array is `[batch, heads, ...]`.
#include "kernels.h"

enum { PANELS_PER_TASK = 8, TASK_ROWS = 4 * TILE_ROWS };

typedef struct { const Array *x, *panels; } Packing;
typedef struct { const Array *queries, *keys, *values, *out, *addends[2]; } Attention;

// From `[depth, columns]`, at any strides, to `[panels, depth, 16]`.
static void pack_panel(const void *task, long index) {
  const Array *x = ((const Packing *)task)->x, *panels = ((const Packing *)task)->panels;
  long count = panels->shape[2], heads = panels->shape[1], depth = x->shape[2];
  long panel = index % count, h = index / count % heads, b = index / count / heads;
  long first = panel * PANEL_COLUMNS, last = x->shape[3] - 1;
  float (*out)[PANEL_COLUMNS] = AT(panels, b, h, panel);
  if (x->strides[3] == sizeof(float) && first + PANEL_COLUMNS - 1 <= last)
    for (long k = 0; k < depth; k++) __builtin_memcpy(out[k], AT(x, b, h, k, first), sizeof *out);
  else
    for (long i = 0; i < PANEL_COLUMNS; i++)
      for (long k = 0; k < depth; k++) out[k][i] = *(float *)AT(x, b, h, k, MIN(first + i, last));
}

// `[rows, depth]` times the panels of one head, to `[rows, panels * 16]`.
static void multiply(float *out, const float *x, long x_width, long rows, const Array *panels,
                     long b, long h) {
  long count = panels->shape[2], depth = panels->shape[3];
  float_product(out, count * PANEL_COLUMNS, x, x_width, rows, AT(panels, b, h), count, depth);
}

static void attend(const void *task, long index) {
  const Attention *job = task;
  const Array *keys = job->keys, *values = job->values, *out = job->out;
  long tasks = ceil_div(out->shape[2], TASK_ROWS), heads = out->shape[1];
  long first = index % tasks * TASK_ROWS, h = index / tasks % heads, b = index / tasks / heads;
  long rows = MIN(TASK_ROWS, out->shape[2] - first), depth = keys->shape[3];
  long length = values->shape[3], padded_length = keys->shape[2] * PANEL_COLUMNS;
  alignas(CACHE_LINE_BYTES) float queries[rows][depth], scores[rows][padded_length];
  alignas(CACHE_LINE_BYTES) float mixed[rows][values->shape[2] * PANEL_COLUMNS];
  for (long r = 0; r < rows; r++) copy_row(queries[r], AT(job->queries, b, h, first + r), depth);
  multiply(*scores, *queries, depth, rows, keys, b, h);
  for (long r = 0; r < rows; r++) {
    for (long a = 0; a < 2 && job->addends[a]; a++)
      add_row(scores[r], AT(job->addends[a], b, h, first + r), job->addends[a]->strides[3], length);
    softmax(SOFTMAX, scores[r], length);
  }
  multiply(*mixed, *scores, padded_length, rows, values, b, h);
  for (long r = 0; r < rows; r++) copy_row(AT(out, b, h, first + r), mixed[r], out->shape[3]);
}

void pack(Team *team, const void *job) {
  const long *shape = ((const Packing *)job)->panels->shape;
  share(team, pack_panel, job, shape[0] * shape[1] * shape[2], PANELS_PER_TASK);
}

void attention(Team *team, const void *job) {
  const long *shape = ((const Attention *)job)->out->shape;
  share(team, attend, job, shape[0] * shape[1] * ceil_div(shape[2], TASK_ROWS), 1);
}
