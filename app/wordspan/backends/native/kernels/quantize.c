// Rounding a block of inputs to int8. Its `offset` starts each sum at minus what the weights, which
// are stored 128 too high, will add for that.
//
// AVX2 adds in 16 bits: one sum for inputs 0 and 1 of every four, and one for 2 and 3. There the
// scale makes that exact for any input.
// - Neighbouring levels add up to 128 at most, so the sum of their two products can't saturate.
// - A sum's 64 inputs have a norm of at most 163, and its weights of at most 200. That bounds the
//   true sum by 32,600 (Cauchy-Schwarz), so it does no harm if it wraps on the way.
#include "kernels.h"

static const float MAX_LEVEL = 127, LEAST_SCALE = 1e-14f;
static const float MAX_INPUT_NORM = 163 - 4;  // Rounding 64 values adds up to 4.
static const float ROUNDER = 0x1.8p23f;       // Adding it leaves an integer in a float's lowest bits.

// As many values as a vector has bytes.
typedef float Inputs __attribute__((vector_size(16 * LANES), aligned(4)));
typedef int32_t Rounded __attribute__((vector_size(16 * LANES)));
typedef int8_t Levels __attribute__((vector_size(4 * LANES), aligned(4)));
typedef uint64_t Pairs __attribute__((vector_size(4 * LANES)));

// Compared as integers, magnitudes keep their order, and NaN is the largest. So it reaches the
// scale, and an overflow doesn't pass for silence.
typedef union { float value; int32_t bits; } Magnitude;

INLINE Ints larger(Ints peaks, Vector x) {
  return __builtin_elementwise_max(peaks, (Ints)x & INT32_MAX);
}

INLINE Vector neighbours(Vector x) { return (Vector)((Pairs)x << 32 | (Pairs)x >> 32); }

static float peak_of(const Vector *x) {
  Ints peaks = {};
  UNROLLED for (long i = 0; i < BLOCK_INPUTS / LANES; i++) {
    peaks = larger(peaks, x[i]);
    if (HAS_NARROW_SUMS) peaks = larger(peaks, x[i] + neighbours(x[i]));
  }
  return (Magnitude){.bits = __builtin_reduce_max(peaks)}.value;
}

// The larger of the two narrow sums'.
static float norm_of(const Vector *x) {
  Vector squares = {};
  float totals[2] = {};
  UNROLLED for (long i = 0; i < BLOCK_INPUTS / LANES; i++) squares += x[i] * x[i];
  UNROLLED for (long lane = 0; lane < LANES; lane++) totals[lane / 2 % 2] += squares[lane];
  return __builtin_sqrtf(MAX(totals[0], totals[1]));
}

static void round_levels(Block *block, const float *x, float gain) {
  const Ints zero_weights = (Ints){} + (int32_t)0x80808080;
  Ints sums = {};
  UNROLLED for (long i = 0; i < BLOCK_INPUTS; i += 4 * LANES) {
    Rounded rounded = (Rounded)(*(const Inputs *)(x + i) * gain + ROUNDER);
    Levels levels = __builtin_convertvector(rounded, Levels);
    *(Levels *)(block->levels + i) = levels;
    sums = add_products(sums, zero_weights, (Ints)levels);
  }
  block->offset = opposite(sums);
}

// `x` has room for a whole block, and is filled up with zeros. Under `least_peak`, it is all zeros.
void quantize(Block *block, float *x, long width, float least_peak) {
  for (long i = width; i < BLOCK_INPUTS; i++) x[i] = 0;
  float peak = peak_of((Vector *)x), norm = HAS_NARROW_SUMS ? norm_of((Vector *)x) : 0;
  block->scale = MAX(norm / MAX_INPUT_NORM, peak / MAX_LEVEL) + LEAST_SCALE;
  if (peak < least_peak) *block = (Block){};
  else round_levels(block, x, 1 / block->scale);
}

static void rescale(Block *block, float scale) {
  float levels[BLOCK_INPUTS];
  for (long i = 0; i < BLOCK_INPUTS; i++) levels[i] = block->levels[i];
  round_levels(block, levels, block->scale / scale);
  block->scale = scale;
}

// Each run of blocks takes its largest scale, and its first takes the offsets of them all.
void share_scales(const Array *blocks, long row) {
  for (long first = 0; SCALED_BLOCKS > 1 && first < blocks->shape[1]; first += SCALED_BLOCKS) {
    const long end = MIN(first + SCALED_BLOCKS, blocks->shape[1]);
    Magnitude scale = {};
    int32_t offset = 0;
    for (long b = first; b < end; b++)
      scale.bits = MAX(scale.bits, (Magnitude){((Block *)AT(blocks, row, b))->scale}.bits);
    for (long b = first; b < end; b++) {
      Block *block = AT(blocks, row, b);
      if (block->scale != scale.value) rescale(block, scale.value);
      offset += block->offset;
    }
    ((Block *)AT(blocks, row, first))->offset = offset;
  }
}
