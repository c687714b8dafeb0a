// What the kernels share. They need AVX2 and FMA. Only the products and the rounding to int8 are
// written in vectors; the compiler vectorises the other loops.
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
typedef enum : long {
  IDENTITY, RELU, SILU, GELU, SIGMOID, LAYER_NORM, SOFTMAX, LOG_SOFTMAX
} Function;
typedef float Vector __attribute__((vector_size(32), aligned(4)));

// The first fields of a NumPy array, as its C API lays them out.
typedef struct { char *data; int rank; const long *shape, *strides; } Array;

// Consecutive inputs of a product, in int8.
typedef struct { int8_t levels[BLOCK_INPUTS]; int32_t offsets; float scale; } Block;

typedef struct Team Team;
typedef void Kernel(const void *job, long index);
// Calls `kernel` with each index below `count`. A thread takes `grain` of them at a time.
void share(Team *team, Kernel *kernel, const void *job, long count, long grain);

void quantize(Block *block, float *x, long width, float least_peak);
void activate(Function function, float *x, long width);
void softmax(Function function, float *x, long width);
// Of rows of an array whose last axis may be broadcast.
void add_row(float *restrict x, const float *y, long y_stride, long width);
void multiply_row(float *restrict x, const float *y, long y_stride, long width);
// `rows` of `x` times `count` panels of `[depth, PANEL_COLUMNS]`, which lie end to end.
void float_product(float *out, long out_stride, const float *x, long x_stride, long rows,
                   const Vector *panels, long count, long depth);

INLINE long ceil_div(long a, long b) { return (a + b - 1) / b; }

// The address of `array[i, j, ...]`.
#define AT(array, ...) \
  address(array, (long[]){__VA_ARGS__}, sizeof((long[]){__VA_ARGS__}) / sizeof(long))

INLINE void *address(const Array *array, const long *index, int count) {
  char *data = array->data;
  for (int axis = 0; axis < count; axis++) data += index[axis] * array->strides[axis];
  return data;
}
