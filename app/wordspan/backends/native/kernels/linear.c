// `function(x @ weight.T + bias) * factor * mask + residual`, in floats or already in int8.
// A task multiplies a band of rows by a few panels, and finishes the sums while they are at hand.
#include "kernels.h"

// A band's inputs stay in the L2 cache, and a span of a panel stays in the L1.
enum { BAND_ROWS = 16 * TILE_ROWS, SPAN_BLOCKS = 4 };
enum { BLOCK_BYTES = BLOCK_INPUTS * PANEL_COLUMNS, CACHE_LINE_BYTES = 64 };  // Of a panel.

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

// The first `TILE_ROWS` of `rows`, times one panel.
static void float_tile(float *out, long out_stride, const float *x, long x_stride, long rows,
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

void float_product(float *out, long out_stride, const float *x, long x_stride, long rows,
                   const Vector *panels, long count, long depth) {
  for (; count--; out += PANEL_COLUMNS, panels += 2 * depth)
    for (long r = 0; r < rows; r += TILE_ROWS)
      float_tile(out + r * out_stride, out_stride, x + r * x_stride, x_stride, rows - r, panels,
                 depth);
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
  // The float sums are volatile, to keep them out of the registers.
  UNROLLED for (long r = 0; r < rows; r++)
    UNROLLED for (long v = 0; v < 2; v++) {
      Vector wide = _mm256_cvtepi32_ps(_mm256_madd_epi16(narrow[r][v], _mm256_set1_epi16(1)));
      ((volatile Vector *)sums[r])[v] += wide * x[r].scale;
    }
}

// Meanwhile it fetches `lines` for each block from `ahead`, so that memory is never waited for.
INLINE void int8_tile(Sums *sums, const Block *x, long stride, long rows, long blocks,
                      const char *panel, const char *ahead, long lines) {
  for (; blocks--; x += stride, panel += BLOCK_BYTES) {
    _Pragma("nounroll") for (long i = 0; i < lines; i++, ahead += CACHE_LINE_BYTES)
      _mm_prefetch(ahead, _MM_HINT_T1);
    long r = 0;
    while (r < rows && x[r].scale == 0) r++;  // Most blocks of probabilities are zeros.
    if (r < rows) add_block(sums, x, rows, (const __m256i_u *)panel);
  }
}

// The tiles of one span share out the fetching of the next.
static void int8_span(Sums *sums, const Block *x, long stride, long rows, long blocks,
                      const char *panel, const char *ahead) {
  long lines = ceil_div(BLOCK_BYTES / CACHE_LINE_BYTES, ceil_div(rows, TILE_ROWS));
  for (long r = 0; r < rows; r += TILE_ROWS, ahead += blocks * lines * CACHE_LINE_BYTES)
    // Each count of rows is compiled apart, so that its sums stay in registers.
    UNROLLED for (long known = 1; known <= TILE_ROWS; known++)
      if (known == MIN(TILE_ROWS, rows - r))
        int8_tile(sums + r, x + r, stride, known, blocks, panel, ahead, lines);
}

// A band of `rows` from `row` on, times `count` panels from `first` on.
static void int8_band(const Linear *job, Sums *sums, long row, long rows, long first, long count) {
  const long depth = job->x->shape[1], panel_bytes = job->panels->strides[0];
  __builtin_memset(sums, 0, rows * sizeof *sums);
  for (long b = 0; b < depth; b += SPAN_BLOCKS) {
    const char *span = (char *)AT(job->panels, first) + b * BLOCK_BYTES;
    long blocks = MIN(SPAN_BLOCKS, depth - b), stride = job->x->strides[1] / sizeof(Block);
    const char *next_span = b + blocks < depth ? span + blocks * BLOCK_BYTES
                                               : AT(job->panels, first + count);
    for (long p = 0; p < count; p++, span += panel_bytes)
      int8_span((Sums *)(*sums + p * PANEL_COLUMNS), AT(job->x, row, b), stride, rows, blocks, span,
                p + 1 < count ? span + panel_bytes : next_span);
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

INLINE long tasks_per_band(const Linear *job) {
  return ceil_div(job->first_column % PANEL_COLUMNS + job->width, BLOCK_INPUTS);
}

static void do_band(const void *task, long index) {
  const Linear *job = task;
  long all_rows = job->x->shape[0], bands = ceil_div(all_rows, BAND_ROWS);
  long band_rows = ceil_div(all_rows, bands * TILE_ROWS) * TILE_ROWS;
  long row = index / tasks_per_band(job) * band_rows, rows = MIN(band_rows, all_rows - row);
  // Panels are whole, so the first task may start before the output's first column.
  long left = index % tasks_per_band(job) * BLOCK_INPUTS - job->first_column % PANEL_COLUMNS;
  long start = MAX(left, 0), stop = MIN(left + BLOCK_INPUTS, job->width);
  alignas(CACHE_LINE_BYTES) Sums sums[BAND_ROWS];
  long first = (job->first_column + left) / PANEL_COLUMNS;
  long count = ceil_div(stop - left, PANEL_COLUMNS);
  bool is_int8 = job->panels->rank == 4;
  if (is_int8) int8_band(job, sums, row, rows, first, count);
  else float_product(*sums, BLOCK_INPUTS, AT(job->x, row), job->x->shape[1], rows,
                     AT(job->panels, first), count, job->panels->shape[1]);
  for (long r = 0; r < rows; r++) finish(job, sums[r] + start - left, row + r, start, stop - start);
}

void linear(Team *team, const Linear *job) {
  share(team, do_band, job, ceil_div(job->x->shape[0], BAND_ROWS) * tasks_per_band(job), 1);
}
