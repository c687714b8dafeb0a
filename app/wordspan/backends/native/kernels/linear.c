// `function(x @ weight.T + bias) * factor * mask + residual`, in floats or already in int8.
// A task multiplies a band of rows by a few panels, and finishes the sums while they are at hand.
#include "kernels.h"

// A band's inputs stay in the L2 cache. It is made of whole tiles.
enum { BAND_ROWS = 96, ROW_STEP = SCALED_BLOCKS > 1 ? 16 : TILE_ROWS };
enum { FETCHED_ROWS = 4 };  // Ahead of the one that is being finished.

typedef struct {
  const Array *x;       // Floats, or blocks that are laid out with a tile's rows side by side.
  const Array *out;     // Likewise.
  const Array *panels;  // `[panels, depth, 16]` of floats, or `[panels, depth / 4, 16, 4]` in int8.
  const Array *affine;  // `[2, columns]`: each one's scale and bias.
  const Array *residual, *factor, *mask;  // Each may be absent.
  Function function;
  long first_column, width;  // The panels' columns that make the output.
  long quantizes;
} Linear;

// `width` sums, for the output's columns from `column` on.
static void finish(const Linear *job, float *sums, long row, long column, long width) {
  const float *scales = AT(job->affine, 0, job->first_column + column);
  const float *biases = AT(job->affine, 1, job->first_column + column);
  float *y = job->quantizes ? sums : AT(job->out, row, column);
  _Pragma("clang loop vectorize(assume_safety)")
  for (long i = 0; i < width; i++) y[i] = sums[i] * scales[i] + biases[i];
  activate(job->function, y, width);
  if (job->factor) multiply_row(y, AT(job->factor, row, column), job->factor->strides[1], width);
  if (job->mask) multiply_row(y, AT(job->mask, row, column), job->mask->strides[1], width);
  if (job->residual) add_row(y, AT(job->residual, row, column), job->residual->strides[1], width);
  if (job->quantizes) quantize(AT(job->out, row, column / BLOCK_INPUTS), y, width, 0);
}

// A task's rows lie pages apart, so the processor doesn't fetch them by itself.
INLINE void fetch_row(const Linear *job, long row, long column) {
  const Array *floats[] = {job->factor, job->residual, job->quantizes ? nullptr : job->out};
  UNROLLED for (long a = 0; a < 3; a++)
    UNROLLED for (long byte = 0; byte < sizeof(Sums); byte += CACHE_LINE_BYTES)
      if (floats[a]) __builtin_prefetch((char *)AT(floats[a], row, column) + byte);
}

INLINE long tasks_per_band(const Linear *job) {
  return ceil_div(job->first_column % PANEL_COLUMNS + job->width, BLOCK_INPUTS);
}

static void do_band(const void *task, long index) {
  const Linear *job = task;
  long all_rows = job->x->shape[0], bands = ceil_div(all_rows, BAND_ROWS);
  long band_rows = ceil_div(all_rows, bands * ROW_STEP) * ROW_STEP;
  long row = index / tasks_per_band(job) * band_rows, rows = MIN(band_rows, all_rows - row);
  // Panels are whole, so the first task may start before the output's first column.
  long left = index % tasks_per_band(job) * BLOCK_INPUTS - job->first_column % PANEL_COLUMNS;
  long start = MAX(left, 0), stop = MIN(left + BLOCK_INPUTS, job->width);
  alignas(CACHE_LINE_BYTES) Sums sums[BAND_ROWS];
  long first = (job->first_column + left) / PANEL_COLUMNS;
  long count = ceil_div(stop - left, PANEL_COLUMNS);
  bool is_int8 = job->panels->rank == 4;
  if (is_int8) int8_product(sums, job->x, row, rows, job->panels, first, count);
  else float_product(*sums, BLOCK_INPUTS, AT(job->x, row), job->x->shape[1], rows,
                     AT(job->panels, first), count, job->panels->shape[1]);
  for (long r = 0; r < rows; r++) {
    fetch_row(job, row + r + FETCHED_ROWS, start);
    finish(job, sums[r] + start - left, row + r, start, stop - start);
  }
}

static void share_row(const void *blocks, long row) { share_scales(blocks, row); }

void linear(Team *team, const void *task) {
  const Linear *job = task;
  long rows = job->x->shape[0];
  share(team, do_band, job, ceil_div(rows, BAND_ROWS) * tasks_per_band(job), 1);
  if (SCALED_BLOCKS > 1 && job->quantizes) share(team, share_row, job->out, rows, TILE_ROWS);
}
