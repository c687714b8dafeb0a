// The kernels' few x86 instructions in plain C, as Intel's manual defines them. With this folder on
// the include path, an x86 path runs on any processor.
#pragma once
#include <stdint.h>

#define PLAIN static __attribute__((noinline, unused))

typedef long long __m256i __attribute__((vector_size(32)));
typedef long long __m512i __attribute__((vector_size(64)));

typedef union {
  __m256i half;
  __m512i whole;
  uint8_t u8[64];
  int8_t i8[64];
  int16_t i16[32];
  int32_t i32[16];
} Register;

PLAIN __m256i _mm256_maddubs_epi16(__m256i a, __m256i b) {
  Register x = {a}, y = {b}, out;
  for (int i = 0; i < 16; i++) {
    int sum = x.u8[2 * i] * y.i8[2 * i] + x.u8[2 * i + 1] * y.i8[2 * i + 1];
    out.i16[i] = sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum;
  }
  return out.half;
}

PLAIN __m256i _mm256_add_epi16(__m256i a, __m256i b) {
  Register x = {a}, y = {b};
  for (int i = 0; i < 16; i++) x.i16[i] += y.i16[i];
  return x.half;
}

PLAIN __m256i _mm256_madd_epi16(__m256i a, __m256i b) {
  Register x = {a}, y = {b}, out;
  for (int i = 0; i < 8; i++)
    out.i32[i] = x.i16[2 * i] * y.i16[2 * i] + x.i16[2 * i + 1] * y.i16[2 * i + 1];
  return out.half;
}

PLAIN __m256i _mm256_dpbusd_avx_epi32(__m256i sums, __m256i a, __m256i b) {
  Register out = {sums}, x = {a}, y = {b};
  for (int i = 0; i < 32; i++) out.i32[i / 4] += x.u8[i] * y.i8[i];
  return out.half;
}

PLAIN __m512i _mm512_dpbusd_epi32(__m512i sums, __m512i a, __m512i b) {
  Register out = {.whole = sums}, x = {.whole = a}, y = {.whole = b};
  for (int i = 0; i < 64; i++) out.i32[i / 4] += x.u8[i] * y.i8[i];
  return out.whole;
}

// Each thread has its own. As on the processor, a tile that is not configured is illegal.
typedef struct {
  uint8_t palette, start_row, reserved[14];
  uint16_t row_bytes[16];
  uint8_t rows[16];
} TileShapes;

static _Thread_local TileShapes tile_shapes;
static _Thread_local Register tiles[8][16];

PLAIN void require_legal(bool is_legal) {
  if (!is_legal) __builtin_trap();
}

PLAIN void _tile_loadconfig(const void *given) {
  __builtin_memcpy(&tile_shapes, given, sizeof tile_shapes);
  require_legal(tile_shapes.palette == 1 && !tile_shapes.start_row);
  for (int t = 0; t < 16; t++) {
    int most_rows = t < 8 ? 16 : 0;
    require_legal(tile_shapes.rows[t] <= most_rows && tile_shapes.row_bytes[t] <= 4 * most_rows);
  }
}

PLAIN void _tile_release(void) { tile_shapes = (TileShapes){}; }

PLAIN int rows_of(int t) {
  require_legal(tile_shapes.rows[t]);
  return tile_shapes.rows[t];
}

PLAIN void _tile_zero(int t) { __builtin_memset(tiles[t], 0, rows_of(t) * sizeof(Register)); }

PLAIN void _tile_loadd(int t, const void *base, long stride) {
  for (int r = 0; r < rows_of(t); r++)
    __builtin_memcpy(&tiles[t][r], (const char *)base + r * stride, tile_shapes.row_bytes[t]);
}

#define _tile_stream_loadd _tile_loadd

PLAIN void _tile_stored(int t, void *base, long stride) {
  for (int r = 0; r < rows_of(t); r++)
    __builtin_memcpy((char *)base + r * stride, &tiles[t][r], tile_shapes.row_bytes[t]);
}

// Signed `a` times unsigned `b`.
PLAIN void _tile_dpbsud(int sums, int a, int b) {
  const uint16_t *bytes = tile_shapes.row_bytes;
  require_legal(sums != a && a != b && b != sums);
  require_legal(rows_of(sums) == rows_of(a) && bytes[a] == 4 * rows_of(b) && bytes[sums] == bytes[b]);
  for (int m = 0; m < rows_of(sums); m++)
    for (int k = 0; k < bytes[a]; k++)
      for (int n = 0; n < bytes[sums] / 4; n++)
        tiles[sums][m].i32[n] += tiles[a][m].i8[k] * tiles[b][k / 4].u8[4 * n + k % 4];
}
