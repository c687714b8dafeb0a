// What the kernels share. They need AVX2 and FMA, and of the C library only `sched_yield`,
// `memcpy` and `memset`.
//
// A row's result never depends on the other rows, or on the count of threads: packed windows get
// the answers that they would get alone.
#pragma once
#include <immintrin.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { LANES = 8, TILE_ROWS = 6, PANEL_COLUMNS = 2 * LANES, BLOCK_INPUTS = 128 };
typedef enum : long { IDENTITY, RELU, SILU, SIGMOID, LAYER_NORM, SOFTMAX, LOG_SOFTMAX } Function;
typedef __m256 Vector;
typedef Vector Tile[TILE_ROWS][2];

// The first fields of a NumPy array, as its C API lays them out.
typedef struct { char *data; int rank; const long *shape, *strides; } Array;

// Consecutive inputs of a product, in int8. `quantize` in rows.c gives the reasons.
typedef struct { int8_t levels[BLOCK_INPUTS]; int32_t offsets; float scale; } Block;

typedef struct Team Team;
typedef void Kernel(const void *job, long index);
// Calls `kernel` with each index below `count`. A thread takes `grain` of them at a time.
void share(Team *team, Kernel *kernel, const void *job, long count, long grain);

INLINE long ceil_div(long a, long b) { return (a + b - 1) / b; }

// The address of `array[i, j, ...]`.
#define AT(array, ...) \
  address(array, (long[]){__VA_ARGS__}, sizeof((long[]){__VA_ARGS__}) / sizeof(long))

INLINE void *address(const Array *array, const long *index, int count) {
  char *data = array->data;
  for (int axis = 0; axis < count; axis++) data += index[axis] * array->strides[axis];
  return data;
}

INLINE Vector splat(float x) { return _mm256_set1_ps(x); }

// The lanes, from `column` on, that lie inside a row. Loads and stores touch no others.
INLINE __m256i inside(long column, long width) {
  __v8si columns = (__v8si){0, 1, 2, 3, 4, 5, 6, 7} + (int)column;
  return (__m256i)((columns >= 0) & (columns < (int)width));
}

INLINE Vector load(const float *row, long column, long width) {
  if (column >= 0 && column + LANES <= width) return _mm256_loadu_ps(row + column);
  return _mm256_maskload_ps(row + column, inside(column, width));
}

INLINE void store(float *row, long column, long width, Vector x) {
  if (column >= 0 && column + LANES <= width) _mm256_storeu_ps(row + column, x);
  else _mm256_maskstore_ps(row + column, inside(column, width), x);
}

// Of an array whose last axis may be broadcast.
INLINE Vector load_operand(const Array *array, const float *row, long column, long width) {
  return array->strides[array->rank - 1] ? load(row, column, width) : splat(*row);
}

INLINE float lane_sum(Vector x) {
  return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

// 2^n times a Taylor series of the rest. The limits keep slow, subnormal numbers out of later sums.
INLINE Vector exponential(Vector x) {
  x = _mm256_min_ps(splat(60), _mm256_max_ps(splat(-60), x));
  __m256i n = _mm256_cvtps_epi32(x * 1.44269504f);
  Vector r = x - _mm256_cvtepi32_ps(n) * 0.69314718f;
  Vector series = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f)))));
  return series * (Vector)(((__v8si)n + 127) << 23);
}

INLINE Vector activate(Function function, Vector x) {
  switch (function) {
    case RELU: return _mm256_max_ps(splat(0), x);
    case SILU: return x / (1 + exponential(-x));
    case SIGMOID: return 1 / (1 + exponential(-x));
    default: return x;
  }
}

void softmax(const float *x, float *y, long width, Function function);

// Up to `TILE_ROWS` rows of floats times a panel of `[depth, PANEL_COLUMNS]`.
INLINE void float_tile(Tile out, const char *x, long stride, long rows, const float *panel,
                       long depth) {
  Tile sums = {};
  for (long k = 0; k < depth; k++, panel += PANEL_COLUMNS)
    UNROLLED for (long r = 0; r < TILE_ROWS; r++) {
      Vector input = splat(((const float *)(x + MIN(r, rows - 1) * stride))[k]);
      UNROLLED for (long v = 0; v < 2; v++) sums[r][v] += input * _mm256_loadu_ps(panel + v * LANES);
    }
  __builtin_memcpy(out, sums, sizeof sums);
}
