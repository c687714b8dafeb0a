// The product in int8. A *span* is a few blocks of a tile's panels. It stays in the L1 cache while
// all the rows pass over it, and meanwhile the next is fetched, so that memory is never waited for.
#include "kernels.h"

enum { BLOCK_BYTES = BLOCK_INPUTS * PANEL_COLUMNS };  // Of a panel.

#ifdef AMX
enum { INT8_ROWS = 32, SPAN_PANELS = 2, SPAN_BLOCKS = SCALED_BLOCKS };
#else
enum { INT8_ROWS = TILE_ROWS, SPAN_PANELS = TILE_PANELS, SPAN_BLOCKS = 4 };
#endif

typedef struct {
  const char *panels[SPAN_PANELS];
  long blocks;
  const char *next;  // The next span's first panel.
  long panel_bytes;
  long lines;  // Of each of its panels, that a tile fetches with each block.
} Span;

INLINE const char *fetch(const Span *span, const char *ahead) {
  _Pragma("nounroll") for (long i = 0; i < span->lines; i++, ahead += CACHE_LINE_BYTES)
    UNROLLED for (long p = 0; p < SPAN_PANELS; p++)
      __builtin_prefetch(ahead + p * span->panel_bytes, 0, 2);
  return ahead;
}

// Most blocks of probabilities are.
INLINE bool are_zeros(const Block *x, long rows) {
  long r = 0;
  while (r < rows && x[r].scale == 0) r++;
  return r == rows;
}

#ifdef AMX
#include "amx_tile.h"
#else
#include "vector_tile.h"
#endif

// The tiles share out the fetching of the next span.
static void multiply_span(Sums *sums, const Block *x, long stride, long rows, const Span *span) {
  const long share = span->blocks * span->lines * CACHE_LINE_BYTES;
  const char *ahead = span->next;
  for (long r = 0; r < rows; r += INT8_ROWS, ahead += share)
    multiply_tile(sums + r, x + r, stride, MIN(INT8_ROWS, rows - r), span, ahead);
}

INLINE const char *block_of(const Array *panels, long panel, long block) {
  return (const char *)AT(panels, panel) + block * BLOCK_BYTES;
}

void int8_product(Sums *sums, const Array *x, long row, long rows, const Array *panels, long first,
                  long count) {
  const long depth = x->shape[1], stride = x->strides[1] / sizeof(Block), end = first + count;
  Span span = {.panel_bytes = panels->strides[0]};
  span.lines = ceil_div(BLOCK_BYTES / CACHE_LINE_BYTES, ceil_div(rows, INT8_ROWS));
  __builtin_memset(sums, 0, rows * sizeof *sums);
  configure_tiles();
  for (long b = 0; b < depth; b += SPAN_BLOCKS)
    for (long p = first; p < end; p += SPAN_PANELS) {
      span.blocks = MIN(SPAN_BLOCKS, depth - b);
      // Past the last panel, that one is repeated. `sums` has room for the spare columns.
      for (long i = 0; i < SPAN_PANELS; i++) span.panels[i] = block_of(panels, MIN(p + i, end - 1), b);
      if (p + SPAN_PANELS < end) span.next = block_of(panels, p + SPAN_PANELS, b);
      else if (b + SPAN_BLOCKS < depth) span.next = block_of(panels, first, b + SPAN_BLOCKS);
      else span.next = block_of(panels, end, 0);
      multiply_span((Sums *)(*sums + (p - first) * PANEL_COLUMNS), AT(x, row, b), stride, rows, &span);
    }
  release_tiles();
}
