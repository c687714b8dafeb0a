// `softmax(queries @ keys + addends) @ values` in floats, a few queries at a time, so that the
// scores never leave the cache. Every array is `[batch, heads, ...]`.
#include "kernels.h"

enum { TILES_PER_TASK = 8 };

typedef struct { const Array *x, *panels; } Packing;
typedef struct { const Array *queries, *keys, *values, *out, *addends[2]; } Attention;

// From `[depth, columns]`, at any strides, to `[panels, depth, 16]`.
static void pack_panel(const void *task, long index) {
  const Array *x = ((const Packing *)task)->x, *panels = ((const Packing *)task)->panels;
  long count = panels->shape[2], heads = panels->shape[1], step = x->strides[3];
  long panel = index % count, h = index / count % heads, b = index / count / heads;
  long columns = MIN(PANEL_COLUMNS, x->shape[3] - panel * PANEL_COLUMNS);
  float *out = AT(panels, b, h, panel);
  for (long k = 0; k < x->shape[2]; k++, out += PANEL_COLUMNS) {
    const char *row = AT(x, b, h, k, panel * PANEL_COLUMNS);
    if (step == sizeof(float))
      for (long i = 0; i < PANEL_COLUMNS; i += LANES)
        _mm256_storeu_ps(out + i, load((const float *)row, i, columns));
    else
      for (long i = 0; i < PANEL_COLUMNS; i++) out[i] = i < columns ? *(float *)(row + i * step) : 0;
  }
}

// `out = x @ panels`, for one tile of rows.
static void multiply(const char *x, long stride, long rows, const float *panels, long depth,
                     char *out, long out_stride, long width) {
  for (long column = 0; column < width; column += PANEL_COLUMNS) {
    Tile sums;
    float_tile(sums, x, stride, rows, panels + column * depth, depth);
    for (long r = 0; r < rows; r++)
      for (long v = 0; v < 2; v++)
        store((float *)(out + r * out_stride), column + v * LANES, width, sums[r][v]);
  }
}

static void attend(const void *task, long index) {
  const Attention *job = task;
  const Array *queries = job->queries, *out = job->out;
  long tiles = ceil_div(out->shape[2], TILE_ROWS), heads = out->shape[1];
  long first = index % tiles * TILE_ROWS, h = index / tiles % heads, b = index / tiles / heads;
  long rows = MIN(TILE_ROWS, out->shape[2] - first), keys = job->values->shape[3];
  float scores[TILE_ROWS][keys];
  multiply(AT(queries, b, h, first), queries->strides[2], rows, AT(job->keys, b, h),
           queries->shape[3], (char *)scores, sizeof scores[0], keys);
  for (long r = 0; r < rows; r++) {
    for (long a = 0; a < 2 && job->addends[a]; a++) {
      const float *row = AT(job->addends[a], b, h, first + r);
      for (long i = 0; i < keys; i += LANES)
        store(scores[r], i, keys, load(scores[r], i, keys) + load_operand(job->addends[a], row, i, keys));
    }
    softmax(scores[r], scores[r], keys, SOFTMAX);
  }
  multiply((char *)scores, sizeof scores[0], rows, AT(job->values, b, h), keys,
           AT(out, b, h, first), out->strides[2], out->shape[3]);
}

void pack(Team *team, const Packing *job) {
  const long *shape = job->panels->shape;
  share(team, pack_panel, job, shape[0] * shape[1] * shape[2], TILES_PER_TASK);
}

void attention(Team *team, const Attention *job) {
  const long *shape = job->out->shape;
  share(team, attend, job, shape[0] * shape[1] * ceil_div(shape[2], TILE_ROWS), TILES_PER_TASK);
}
