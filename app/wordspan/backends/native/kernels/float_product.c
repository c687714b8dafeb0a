// The product in floats, for attention and for the layers that int8 would harm.
#include "kernels.h"

// The first `TILE_ROWS` of `rows`, times the first `TILE_PANELS` of `count`. Where there are fewer,
// the last is repeated, and not stored.
static void tile(float *out, long out_stride, const float *x, long x_stride, long rows,
                 const Vector *panels, long count, long depth) {
  Vector sums[TILE_ROWS][TILE_VECTORS] = {}, weights[TILE_VECTORS];
  for (long k = 0; k < depth; k++) {
    UNROLLED for (long v = 0; v < TILE_VECTORS; v++) {
      long panel = TILE_PANELS > 1 ? MIN(v / PANEL_VECTORS, count - 1) : 0;
      weights[v] = panels[(panel * depth + k) * PANEL_VECTORS + v % PANEL_VECTORS];
    }
    UNROLLED for (long r = 0; r < TILE_ROWS; r++)
      UNROLLED for (long v = 0; v < TILE_VECTORS; v++)
        sums[r][v] += x[MIN(r, rows - 1) * x_stride + k] * weights[v];
  }
  UNROLLED for (long r = 0; r < TILE_ROWS; r++)
    UNROLLED for (long v = 0; v < TILE_VECTORS; v++)
      if (r < rows && v / PANEL_VECTORS < count) ((Vector *)(out + r * out_stride))[v] = sums[r][v];
}

void float_product(float *out, long out_stride, const float *x, long x_stride, long rows,
                   const float *panels, long count, long depth) {
  for (long p = 0; p < count; p += TILE_PANELS)
    for (long r = 0; r < rows; r += TILE_ROWS)
      tile(out + r * out_stride + p * PANEL_COLUMNS, out_stride, x + r * x_stride, x_stride,
           rows - r, (const Vector *)(panels + p * depth * PANEL_COLUMNS), count - p, depth);
}
