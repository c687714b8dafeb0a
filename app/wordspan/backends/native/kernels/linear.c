// `function(x @ weight.T + bias) * factors + residual`, finished a tile at a time.
#include "kernels.h"

enum {
  BLOCK_BYTES = BLOCK_INPUTS * PANEL_COLUMNS,  // Of a panel.
  CACHE_LINE_BYTES = 64,
  BAND_BYTES = 256 * 1024,  // Of inputs, which stay in the L2 cache while the weights go by.
  PANELS_PER_TASK = 4,
};

typedef struct {
  const Array *x, *out;
  const Array *panels;  // `[panels, depth, 16]` of floats, or `[panels, depth / 4, 16, 4]` in int8.
  const Array *affine;  // `[panels, 2, 16]`: each column's scale and bias.
  const Array *residual, *factors[2];
  Function function;
  long skipped;  // The first panel's columns that come before the output's.
} Linear;

INLINE __m256i repeated(const void *four_bytes) { return (__m256i)_mm256_broadcast_ss(four_bytes); }

// The usual AVX2 product widens each step's sums to 32 bits, with a second multiplication. Here
// that is done once a block, which is half as fast again.
INLINE void add_block(Tile sums, const Block *x, long stride, long rows, const __m256i *weights,
                      const char *ahead, long ahead_step) {
  __m256i narrow[TILE_ROWS][2];
  UNROLLED for (long r = 0; r < rows; r++)
    narrow[r][0] = narrow[r][1] = repeated(&x[r * stride].offsets);
  UNROLLED for (long step = 0; step < BLOCK_INPUTS / 4; step++) {
    __m256i w[2] = {_mm256_loadu_si256(weights + 2 * step), _mm256_loadu_si256(weights + 2 * step + 1)};
    if (step % 4 == 0) _mm_prefetch(ahead, _MM_HINT_T1), ahead += ahead_step;
    UNROLLED for (long r = 0; r < rows; r++) {
      __m256i levels = repeated(x[r * stride].levels + 4 * step);
      UNROLLED for (long v = 0; v < 2; v++) {
        narrow[r][v] = _mm256_add_epi16(narrow[r][v], _mm256_maddubs_epi16(w[v], levels));
        __asm__ volatile("" : "+x"(narrow[r][v]));  // Reordered, the sums outgrow the registers.
      }
    }
  }
  UNROLLED for (long r = 0; r < rows; r++)
    UNROLLED for (long v = 0; v < 2; v++) {
      Vector wide = _mm256_cvtepi32_ps(_mm256_madd_epi16(narrow[r][v], _mm256_set1_epi16(1)));
      *(volatile Vector *)&sums[r][v] = wide * x[r * stride].scale + sums[r][v];
    }
}

INLINE void int8_rows(Tile sums, const Block *x, long blocks, long rows, const char *panel,
                      const char *ahead, long ahead_step) {
  __builtin_memset(sums, 0, sizeof(Tile));
  for (long b = 0; b < blocks; b++) {
    long r = 0;
    while (r < rows && x[r * blocks + b].scale == 0) r++;
    if (r < rows)
      add_block(sums, x + b, blocks, rows, (const __m256i *)(panel + b * BLOCK_BYTES),
                ahead + b * 8 * ahead_step, ahead_step);
  }
}

// Each count of rows is compiled apart, so that its sums stay in registers.
static void int8_tile(Tile sums, const Block *x, long blocks, long rows, const char *panel,
                      const char *ahead, long ahead_step) {
  UNROLLED for (long known = 1; known <= TILE_ROWS; known++)
    if (rows == known) int8_rows(sums, x, blocks, known, panel, ahead, ahead_step);
}

static void finish(const Linear *job, Tile sums, long first_row, long rows, long panel) {
  const float *scales = AT(job->affine, panel, 0), *biases = AT(job->affine, panel, 1);
  long width = job->out->shape[1];
  for (long r = 0, row = first_row; r < rows; r++, row++)
    UNROLLED for (long i = 0; i < PANEL_COLUMNS; i += LANES) {
      long column = panel * PANEL_COLUMNS + i - job->skipped;
      Vector y = sums[r][i / LANES] * _mm256_loadu_ps(scales + i) + _mm256_loadu_ps(biases + i);
      y = activate(job->function, y);
      for (long f = 0; f < 2 && job->factors[f]; f++)
        y *= load_operand(job->factors[f], AT(job->factors[f], row), column, width);
      if (job->residual) y += load_operand(job->residual, AT(job->residual, row), column, width);
      store(AT(job->out, row), column, width, y);
    }
}

static long band_rows(const Array *x) {
  long bands = ceil_div(x->shape[0] * x->strides[0], BAND_BYTES);
  return ceil_div(x->shape[0], MAX(bands, 1) * TILE_ROWS) * TILE_ROWS;
}

static void multiply_panel(const void *task, long index) {
  const Linear *job = task;
  const Array *x = job->x, *panels = job->panels;
  long panel = index % panels->shape[0], band = band_rows(x);
  long first = index / panels->shape[0] * band, end = MIN(first + band, x->shape[0]);
  // The first tiles fetch the next panel from memory, a quarter each.
  const char *weights = AT(panels, panel), *ahead = AT(panels, panel + 1);
  for (long row = first, tile = 0; row < end; row += TILE_ROWS, tile++) {
    Tile sums;
    long rows = MIN(TILE_ROWS, end - row);
    if (panels->rank == 3)
      float_tile(sums, AT(x, row), x->strides[0], rows, (const float *)weights, panels->shape[1]);
    else
      int8_tile(sums, AT(x, row), x->shape[1], rows, weights,
                ahead + tile % 4 * panels->strides[0] / 4, tile < 4 ? CACHE_LINE_BYTES : 0);
    finish(job, sums, row, rows, panel);
  }
}

void linear(Team *team, const Linear *job) {
  long bands = job->x->shape[0] ? ceil_div(job->x->shape[0], band_rows(job->x)) : 0;
  share(team, multiply_panel, job, bands * job->panels->shape[0], PANELS_PER_TASK);
}
