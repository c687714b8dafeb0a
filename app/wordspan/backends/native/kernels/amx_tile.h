// int8_product.c's tile, on AMX. Tiles 0 to 3 hold the sums of 32 rows and two panels, 4 and 5 the
// rows' levels, and 6 and 7 the weights, whose layout is already a tile's.

enum { AMX_ROWS = 16, AMX_ROW_BYTES = 64, AMX_TILES = 8 };

// The configuration is each thread's own.
INLINE void configure_tiles(void) {
  alignas(CACHE_LINE_BYTES) static const struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  } shapes = {
    .palette = 1,
    .row_bytes = {[0 ... AMX_TILES - 1] = AMX_ROW_BYTES},
    .rows = {[0 ... AMX_TILES - 1] = AMX_ROWS},
  };
  _tile_loadconfig(&shapes);
}

// Else the system would save 8 KB of them with each switch of threads.
INLINE void release_tiles(void) { _tile_release(); }

// 64 inputs of each row. Up to 15 rows past the last are read, and an array of blocks allows that.
INLINE void add_half_block(const Block *x, long rows, const Span *span, long block, long half) {
  const long input = half * AMX_ROW_BYTES, weight = block * BLOCK_BYTES + input * PANEL_COLUMNS;
  _tile_loadd(6, span->panels[0] + weight, AMX_ROW_BYTES);
  _tile_stream_loadd(4, x->levels + input, sizeof *x);
  _tile_dpbsud(0, 4, 6);
  _tile_loadd(7, span->panels[1] + weight, AMX_ROW_BYTES);
  _tile_dpbsud(1, 4, 7);
  if (rows <= AMX_ROWS) return;
  _tile_stream_loadd(5, x[AMX_ROWS].levels + input, sizeof *x);
  _tile_dpbsud(2, 5, 6);
  _tile_dpbsud(3, 5, 7);
}

// The span's first block has the scale and the offset of them all.
INLINE void multiply_tile(Sums *sums, const Block *x, long stride, long rows, const Span *span,
                          const char *ahead) {
  if (are_zeros(x, rows)) return;
  _tile_zero(0), _tile_zero(1), _tile_zero(2), _tile_zero(3);
  for (long b = 0; b < span->blocks; b++) {
    ahead = fetch(span, ahead);
    UNROLLED for (long half = 0; half < 2; half++) add_half_block(x + b * stride, rows, span, b, half);
  }
  alignas(CACHE_LINE_BYTES) Ints exact[INT8_ROWS][SPAN_PANELS];
  _tile_stored(0, &exact[0][0], sizeof *exact);
  _tile_stored(1, &exact[0][1], sizeof *exact);
  if (rows > AMX_ROWS) {
    _tile_stored(2, &exact[AMX_ROWS][0], sizeof *exact);
    _tile_stored(3, &exact[AMX_ROWS][1], sizeof *exact);
  }
  __asm__ volatile("" : : "r"(exact) : "memory");
  for (long r = 0; r < rows; r++)
    UNROLLED for (long p = 0; p < SPAN_PANELS; p++) {
      Vector wide = __builtin_convertvector(exact[r][p] + x[r].offset, Vector);
      ((Vector *)sums[r])[p] += wide * x[r].scale;
    }
}
