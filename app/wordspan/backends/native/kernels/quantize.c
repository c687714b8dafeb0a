// Rounding a block of inputs to int8.
//
// linear.c multiplies a block by weights that are stored 128 too high, and adds in 16 bits: one sum
// for inputs 0 and 1 of every four, and one for 2 and 3. The scale makes that exact for any input.
// - Neighbouring levels add up to 128 at most, so the sum of their two products can't saturate.
// - A sum's 64 inputs have a norm of at most 163, and its weights of at most 200. That bounds the
//   true sum by 32,600 (Cauchy-Schwarz), so it does no harm if it wraps on the way.
// - `offsets` starts each sum at minus what the weights' 128 will add.
#include "kernels.h"

static const float MAX_LEVEL = 127, LEAST_SCALE = 1e-14f;
static const float MAX_INPUT_NORM = 163 - 4;  // Rounding 64 values adds up to 4.

INLINE Vector larger(Vector a, Vector b) { return _mm256_max_ps(a, b); }
INLINE Vector magnitude(Vector x) { return __builtin_elementwise_abs(x); }
INLINE Vector neighbours(Vector x) { return __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6); }
INLINE Vector rotated(Vector x) { return __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3); }

static void round_levels(Block *block, const Vector *x) {
  float gain = 1 / block->scale;
  __m256i sums = {}, in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  UNROLLED for (long i = 0; i < BLOCK_INPUTS; i += 4 * LANES) {
    __m256i n[4];
    UNROLLED for (long v = 0; v < 4; v++) n[v] = _mm256_cvtps_epi32(*x++ * gain);
    __m256i low = _mm256_packs_epi32(n[0], n[1]), high = _mm256_packs_epi32(n[2], n[3]);
    __m256i levels = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), in_order);
    _mm256_storeu_si256((void *)(block->levels + i), levels);
    sums = _mm256_sub_epi16(sums, _mm256_maddubs_epi16(_mm256_set1_epi8(-128), levels));
  }
  __m128i total = _mm_add_epi16(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  total = _mm_add_epi16(total, _mm_srli_si128(total, 8));
  block->offsets = _mm_cvtsi128_si32(_mm_add_epi16(total, _mm_srli_si128(total, 4)));
}

// `x` has room for a whole block, and is filled up with zeros. Under `least_peak`, it is all zeros.
void quantize(Block *block, float *x, long width, float least_peak) {
  for (long i = width; i < BLOCK_INPUTS; i++) x[i] = 0;
  Vector *inputs = (Vector *)x, peaks = {}, squares = {};
  UNROLLED for (long i = 0; i < BLOCK_INPUTS / LANES; i++) {
    Vector v = inputs[i];
    peaks = larger(peaks, larger(magnitude(v), magnitude(v + neighbours(v))));
    squares += v * v;
  }
  peaks = larger(peaks, rotated(peaks)), peaks = larger(peaks, neighbours(peaks));
  squares += rotated(squares), squares += neighbours(squares);
  float peak = MAX(peaks[0], peaks[2]), norm = __builtin_sqrtf(MAX(squares[0], squares[2]));
  float nan = 0 * (squares[0] + squares[2]);  // An overflow must not pass for silence.
  block->scale = MAX(peak / MAX_LEVEL, norm / MAX_INPUT_NORM) + LEAST_SCALE + nan;
  if (peak + nan < least_peak) *block = (Block){};
  else round_levels(block, inputs);
}
