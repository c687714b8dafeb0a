// int8_product.c's tile, in vector registers.

// Unrolled, the wider tiles would be scheduled so that their sums spill.
#ifdef AVX2
#define STEPS UNROLLED
#else
#define STEPS _Pragma("nounroll")
#endif

INLINE void configure_tiles(void) {}
INLINE void release_tiles(void) {}

INLINE Ints repeated(const void *four_bytes) {
  int32_t lane;
  __builtin_memcpy(&lane, four_bytes, sizeof lane);
  return (Ints){} + lane;
}

INLINE void add_block(Sums *sums, const Block *x, long rows, const Span *span, long block) {
  Ints exact[TILE_ROWS][TILE_VECTORS], weights[TILE_VECTORS];
  const Ints *panels[SPAN_PANELS];
  UNROLLED for (long p = 0; p < SPAN_PANELS; p++)
    panels[p] = (const Ints *)(span->panels[p] + block * BLOCK_BYTES);
  UNROLLED for (long r = 0; r < rows; r++)
    UNROLLED for (long v = 0; v < TILE_VECTORS; v++) exact[r][v] = repeated(&x[r].offset);
  STEPS for (long step = 0; step < BLOCK_INPUTS / 4; step++) {
    UNROLLED for (long v = 0; v < TILE_VECTORS; v++)
      weights[v] = panels[v / PANEL_VECTORS][step * PANEL_VECTORS + v % PANEL_VECTORS];
    UNROLLED for (long r = 0; r < rows; r++) {
      Ints levels = repeated(x[r].levels + 4 * step);
      UNROLLED for (long v = 0; v < TILE_VECTORS; v++)
        exact[r][v] = add_products(exact[r][v], weights[v], levels);
    }
  }
  // The float sums are volatile, to keep them out of the registers.
  UNROLLED for (long r = 0; r < rows; r++)
    UNROLLED for (long v = 0; v < TILE_VECTORS; v++) {
      Vector wide = __builtin_convertvector(widened(exact[r][v]), Vector);
      ((volatile Vector *)sums[r])[v] += wide * x[r].scale;
    }
}

INLINE void multiply_tile(Sums *sums, const Block *x, long stride, long rows, const Span *span,
                          const char *ahead) {
  // Each count of rows is compiled apart, so that its sums stay in registers.
  UNROLLED for (long known = 1; known <= TILE_ROWS; known++)
    if (known == rows)
      for (long b = 0; b < span->blocks; b++, x += stride) {
        ahead = fetch(span, ahead);
        if (!are_zeros(x, known)) add_block(sums, x, known, span, b);
      }
}
