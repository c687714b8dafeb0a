// `function(x @ weight.T + bias) * factor * mask + residual`, in floats or already in int8.
// A task multiplies a band of rows by a few panels, and finishes the sums while they are at hand.
#include "kernels.h"

enum { MAX_BAND_ROWS = 16 * TILE_ROWS, CACHE_LINE_BYTES = 64 };
enum { BLOCK_BYTES = BLOCK_INPUTS * PANEL_COLUMNS };  // Of a panel.
enum { BAND_BYTES = 100 * 1024 };  // Of inputs, which stay in the L2 cache while the weights go by.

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

typedef float Sums[BLOCK_INPUTS];  // A task's, for one row.

void float_tile(float *out, long out_stride, const float *x, long x_stride, long rows,
                const Vector *panel, long depth) {
  Vector sums[TILE_ROWS][2] = {};
  for (long k = 0; k < depth; k++, panel += 2)
    UNROLLED for (long r = 0; r < TILE_ROWS; r++) {
      float input = x[MIN(r, rows - 1) * x_stride + k];
      sums[r][0] += input * panel[0], sums[r][1] += input * panel[1];
    }
  UNROLLED for (long r = 0; r < TILE_ROWS; r++) {
    Vector *row = (Vector *)(out + r * out_stride);
    if (r < rows) row[0] = sums[r][0], row[1] = sums[r][1];
  }
}

INLINE __m256i repeated(const void *four_bytes) { return (__m256i)_mm256_broadcast_ss(four_bytes); }

// The usual AVX2 product widens each step's sums to 32 bits, with a second multiplication. Here
// that is done once a block, which quantize.c makes safe.
INLINE void add_block(Sums *sums, const Block *x, long rows, const __m256i_u *weights) {
  __m256i narrow[TILE_ROWS][2];
  UNROLLED for (long r = 0; r < rows; r++) narrow[r][0] = narrow[r][1] = repeated(&x[r].offsets);
  UNROLLED for (long i = 0; i < BLOCK_INPUTS; i += 4, weights += 2) {
    __m256i w[2] = {weights[0], weights[1]};
    UNROLLED for (long r = 0; r < rows; r++) {
      __m256i levels = repeated(x[r].levels + i);
      UNROLLED for (long v = 0; v < 2; v++) {
        narrow[r][v] = _mm256_add_epi16(narrow[r][v], _mm256_maddubs_epi16(w[v], levels));
        __asm__ volatile("" : "+x"(narrow[r][v]));  // Reordered, the sums outgrow the registers.
      }
    }
  }
  UNROLLED for (long r = 0; r < rows; r++)
    UNROLLED for (long v = 0; v < 2; v++) {
      Vector wide = _mm256_cvtepi32_ps(_mm256_madd_epi16(narrow[r][v], _mm256_set1_epi16(1)));
      ((volatile Vector *)sums[r])[v] += wide * x[r].scale;
    }
}

// Meanwhile it fetches `lines` for each block from `ahead`, so that memory is never waited for.
INLINE void int8_tile(Sums *sums, const Array *x, long row, long rows, const char *panel,
                      const char *ahead, long lines) {
  const char *blocks = AT(x, row);
  UNROLLED for (long r = 0; r < rows; r++) __builtin_memset(sums[r], 0, 2 * sizeof(Vector));
  for (long left = x->shape[1], stride = x->strides[1]; left--; blocks += stride) {
    const Block *block = (const Block *)blocks;
    _Pragma("nounroll") for (long i = 0; i < lines; i++, ahead += CACHE_LINE_BYTES)
      _mm_prefetch(ahead, _MM_HINT_T1);
    long r = 0;
    while (r < rows && block[r].scale == 0) r++;  // Most blocks of probabilities are zeros.
    if (r < rows) add_block(sums, block, rows, (const __m256i_u *)panel);
    panel += BLOCK_BYTES;
  }
}

// Rows `first` to `end`, times one panel. Its tiles share out the fetching of the next.
static void multiply(const Linear *job, Sums *sums, long first, long end, long index) {
  const Array *x = job->x, *panels = job->panels;
  const char *panel = AT(panels, index), *ahead = AT(panels, index + 1);
  long lines = ceil_div(BLOCK_BYTES / CACHE_LINE_BYTES, ceil_div(end - first, TILE_ROWS));
  for (long row = first; row < end; row += TILE_ROWS, sums += TILE_ROWS) {
    long rows = MIN(TILE_ROWS, end - row);
    if (panels->rank == 3)
      float_tile(*sums, BLOCK_INPUTS, AT(x, row), x->shape[1], rows, (void *)panel, x->shape[1]);
    else  // Each count of rows is compiled apart, so that its sums stay in registers.
      UNROLLED for (long known = 1; known <= TILE_ROWS; known++)
        if (rows == known) int8_tile(sums, x, row, known, panel, ahead, lines);
    ahead += lines * x->shape[1] * CACHE_LINE_BYTES;
  }
}

// `width` sums, for the output's columns from `column` on.
static void finish(const Linear *job, float *restrict y, long row, long column, long width) {
  const float *scales = AT(job->affine, 0, job->first_column + column);
  const float *biases = AT(job->affine, 1, job->first_column + column);
  for (long i = 0; i < width; i++) y[i] = y[i] * scales[i] + biases[i];
  activate(job->function, y, width);
  if (job->factor) multiply_row(y, AT(job->factor, row, column), job->factor->strides[1], width);
  if (job->mask) multiply_row(y, AT(job->mask, row, column), job->mask->strides[1], width);
  if (job->residual) add_row(y, AT(job->residual, row, column), job->residual->strides[1], width);
  if (job->quantizes) quantize(AT(job->out, row, column / BLOCK_INPUTS), y, width, 0);
  else __builtin_memcpy(AT(job->out, row, column), y, width * sizeof *y);
}

INLINE long bands(const Linear *job) {
  long tile_bytes = job->panels->strides[0] / PANEL_COLUMNS * TILE_ROWS;
  long most_rows = MIN(ceil_div(BAND_BYTES, tile_bytes) * TILE_ROWS, MAX_BAND_ROWS);
  return ceil_div(job->x->shape[0], most_rows);
}

INLINE long tasks_per_band(const Linear *job) {
  return ceil_div(job->first_column % PANEL_COLUMNS + job->width, BLOCK_INPUTS);
}

static void do_band(const void *task, long index) {
  const Linear *job = task;
  long rows = job->x->shape[0], band_rows = ceil_div(rows, bands(job) * TILE_ROWS) * TILE_ROWS;
  long first = index / tasks_per_band(job) * band_rows, end = MIN(first + band_rows, rows);
  // Panels are whole, so the first task may start before the output's first column.
  long left = index % tasks_per_band(job) * BLOCK_INPUTS - job->first_column % PANEL_COLUMNS;
  long start = MAX(left, 0), stop = MIN(left + BLOCK_INPUTS, job->width);
  alignas(CACHE_LINE_BYTES) Sums sums[MAX_BAND_ROWS];
  for (long column = left; column < stop; column += PANEL_COLUMNS) {
    long panel = (job->first_column + column) / PANEL_COLUMNS;
    multiply(job, (Sums *)(*sums + column - left), first, end, panel);
  }
  for (long row = first; row < end; row++)
    finish(job, sums[row - first] + start - left, row, start, stop - start);
}

void linear(Team *team, const Linear *job) {
  share(team, do_band, job, bands(job) * tasks_per_band(job), 1);
}
