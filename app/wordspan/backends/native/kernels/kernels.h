// What the kernels share. Only the products and the rounding to int8 are written in vectors; the
// compiler vectorises the other loops, at the full width.
//
// A row's result never depends on the other rows, or on the count of threads: packed windows get
// the answers that they would get alone.
#pragma once
#include "instructions.h"

#define UNROLLED _Pragma("clang loop unroll(full)")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { TILE_ROWS = 6, PANEL_COLUMNS = 16, BLOCK_INPUTS = 128, CACHE_LINE_BYTES = 64 };
enum { PANEL_VECTORS = PANEL_COLUMNS / LANES, TILE_PANELS = TILE_VECTORS / PANEL_VECTORS };

#ifdef AMX
// Its sums have to leave the tiles to be scaled, so this many blocks share a scale.
enum { SCALED_BLOCKS = 4, BLOCK_ALIGNMENT = CACHE_LINE_BYTES };
#else
enum { SCALED_BLOCKS = 1, BLOCK_ALIGNMENT = 4 };
#endif

typedef enum : long {
  IDENTITY, RELU, SILU, GELU, SIGMOID, TANH, LAYER_NORM, SOFTMAX, LOG_SOFTMAX
} Function;

// Strides are in bytes.
typedef struct { char *data; long rank; const long *shape, *strides; } Array;

// Consecutive inputs of a product, in int8.
typedef struct {
  alignas(BLOCK_ALIGNMENT) int8_t levels[BLOCK_INPUTS];
  int32_t offset;
  float scale;
} Block;

typedef struct Team Team;
typedef void Task(const void *job, long index);
// Calls `task` with each index below `count`. A thread takes `grain` of them at a time.
void share(Team *team, Task *task, const void *job, long count, long grain);
// Calls `lead` on this thread, while the others wait for what it shares.
void with_team(long threads, void lead(Team *, const void *), const void *argument);

// A kernel's job is a struct of pointers to arrays, which may be null, and of longs.
typedef void Kernel(Team *team, const void *job);
Kernel attention, convolution, elementwise, linear, pack, transform;

void quantize(Block *block, float *x, long width, float least_peak);
// Of a row of `[rows, blocks]`, once all its blocks have been quantised.
void share_scales(const Array *blocks, long row);
void activate(Function function, float *x, long width);
void softmax(Function function, float *x, long width);
// Of rows of an array whose last axis may be broadcast.
void add_row(float *restrict x, const float *y, long y_stride, long width);
void multiply_row(float *restrict x, const float *y, long y_stride, long width);

typedef float Sums[BLOCK_INPUTS];  // A task's, for one row.

// `rows` of `x` times `count` panels of `[depth, PANEL_COLUMNS]`, which lie end to end.
void float_product(float *out, long out_stride, const float *x, long x_stride, long rows,
                   const float *panels, long count, long depth);
// `rows` of the blocks `x` from `row` on, times `count` of the `panels` from `first` on.
void int8_product(Sums *sums, const Array *x, long row, long rows, const Array *panels, long first,
                  long count);

// A library that names no version of glibc gets its oldest `memcpy`, which is slow.
INLINE void copy_row(float *restrict x, const float *y, long width) {
  for (long i = 0; i < width; i++) x[i] = y[i];
}

INLINE long ceil_div(long a, long b) { return (a + b - 1) / b; }

// The address of `array[i, j, ...]`.
#define AT(array, ...) \
  address(array, (long[]){__VA_ARGS__}, sizeof((long[]){__VA_ARGS__}) / sizeof(long))

INLINE void *address(const Array *array, const long *index, int count) {
  char *data = array->data;
  for (int axis = 0; axis < count; axis++) data += index[axis] * array->strides[axis];
  return data;
}
