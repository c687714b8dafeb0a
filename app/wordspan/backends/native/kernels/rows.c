// Functions of a whole row, and rounding it to int8 while it is still in the cache.
#include "kernels.h"

enum { MAX_LEVEL = 127, ROWS_PER_TASK = 4 };
// A block's half has a norm of at most 163, and a weight's of at most 200. Rounding adds up to 4.
static const float MAX_NORM = 163 - 4;
static const float LEAST_SCALE = 1e-14f, LEAST_PROBABILITY = 1e-3f;

typedef struct {
  const Array *x, *out;  // `out` holds floats or blocks.
  const Array *weight, *bias, *epsilon;
  Function function;
} Rows;

INLINE Vector larger(Vector a, Vector b) { return _mm256_max_ps(a, b); }
INLINE Vector magnitude(Vector x) { return _mm256_andnot_ps(splat(-0.f), x); }
INLINE Vector neighbours(Vector x) { return _mm256_permute_ps(x, _MM_SHUFFLE(2, 3, 0, 1)); }
INLINE Vector only(__m256i lanes, Vector x) { return _mm256_and_ps((Vector)lanes, x); }

INLINE float lane_max(Vector x) {
  x = larger(x, _mm256_permute2f128_ps(x, x, 1));
  x = larger(x, neighbours(x));
  return MAX(x[0], x[2]);
}

static void layer_norm(const Rows *job, const float *x, float *y, long width) {
  const float *weight = AT(job->weight, 0), *bias = AT(job->bias, 0);
  Vector sum = {}, squares = {};
  for (long i = 0; i < width; i += LANES) sum += load(x, i, width);
  float mean = lane_sum(sum) / width;
  for (long i = 0; i < width; i += LANES) {
    Vector deviation = only(inside(i, width), load(x, i, width) - mean);
    squares += deviation * deviation;
  }
  float gain = 1 / __builtin_sqrtf(lane_sum(squares) / width + *(float *)job->epsilon->data);
  for (long i = 0; i < width; i += LANES) {
    Vector normal = (load(x, i, width) - mean) * gain;
    store(y, i, width, normal * load(weight, i, width) + load(bias, i, width));
  }
}

// Or its logarithm. `y` may be `x`.
void softmax(const float *x, float *y, long width, Function function) {
  Vector peaks = splat(x[0]), sum = {};
  for (long i = 0; i < width; i += LANES)
    peaks = larger(peaks, _mm256_blendv_ps(splat(x[0]), load(x, i, width), inside(i, width)));
  float peak = lane_max(peaks);
  for (long i = 0; i < width; i += LANES) {
    Vector shifted = load(x, i, width) - peak, odds = exponential(shifted);
    sum += only(inside(i, width), odds);
    store(y, i, width, function == SOFTMAX ? odds : shifted);
  }
  float total = lane_sum(sum), gain = function == SOFTMAX ? 1 / total : 1;
  float shift = function == SOFTMAX ? 0 : __builtin_logf(total);
  for (long i = 0; i < width; i += LANES) store(y, i, width, load(y, i, width) * gain - shift);
}

// linear.c multiplies a block by weights that are stored 128 too high, and adds in 16 bits: one sum
// for inputs 0 and 1 of every four, and one for 2 and 3. The scale makes that exact for any input.
// - Neighbouring levels add up to 128 at most, so the sum of their two products can't saturate.
// - The two norms bound a half's true sum by 32,600 (Cauchy-Schwarz), so it may wrap on the way.
// - `offsets` starts each sum at minus what the weights' 128 will add.
static Block quantize(const float *x, long width, float least_peak) {
  Vector inputs[BLOCK_INPUTS / LANES], peaks = {}, squares = {};
  UNROLLED for (long i = 0; i < BLOCK_INPUTS; i += LANES) {
    Vector v = inputs[i / LANES] = load(x, i, width);
    peaks = larger(peaks, larger(magnitude(v), magnitude(v + neighbours(v))));
    squares += v * v;
  }
  float peak = lane_max(peaks);
  if (peak < least_peak) return (Block){};
  squares += _mm256_permute2f128_ps(squares, squares, 1);
  float norm = __builtin_sqrtf(lane_max(squares + neighbours(squares)));
  // A NaN gets through to the scale, or an overflow would pass for silence.
  Block block = {.scale = MAX(peak / MAX_LEVEL, norm / MAX_NORM) + LEAST_SCALE + 0 * lane_sum(squares)};
  __m256i sums = {}, in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  UNROLLED for (long i = 0; i < BLOCK_INPUTS; i += 4 * LANES) {
    __m256i n[4];
    UNROLLED for (long v = 0; v < 4; v++)
      n[v] = _mm256_cvtps_epi32(inputs[i / LANES + v] * (1 / block.scale));
    __m256i levels = _mm256_packs_epi16(_mm256_packs_epi32(n[0], n[1]), _mm256_packs_epi32(n[2], n[3]));
    _mm256_storeu_si256((void *)(block.levels + i), _mm256_permutevar8x32_epi32(levels, in_order));
    sums = _mm256_sub_epi16(sums, _mm256_maddubs_epi16(_mm256_set1_epi8(-128), levels));
  }
  __m128i total = _mm_add_epi16(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
  total = _mm_add_epi16(total, _mm_srli_si128(total, 8));
  block.offsets = _mm_cvtsi128_si32(_mm_add_epi16(total, _mm_srli_si128(total, 4)));
  return block;
}

static void apply(const Rows *job, const float *x, float *y, long width) {
  if (job->function == LAYER_NORM) layer_norm(job, x, y, width);
  else if (job->function >= SOFTMAX) softmax(x, y, width, job->function);
  else for (long i = 0; i < width; i += LANES)
    store(y, i, width, activate(job->function, load(x, i, width)));
}

static void transform_row(const void *task, long row) {
  const Rows *job = task;
  apply(job, AT(job->x, row), AT(job->out, row), job->x->shape[1]);
}

static void quantize_row(const void *task, long row) {
  const Rows *job = task;
  long width = job->x->shape[1];
  float scratch[width], *x = AT(job->x, row);
  if (job->function) apply(job, x, scratch, width), x = scratch;
  // Nearly all classes are improbable, and the product skips a block of zeros.
  float least_peak = job->function == SOFTMAX ? LEAST_PROBABILITY : 0;
  Block *block = AT(job->out, row);
  for (long i = 0; i < width; i += BLOCK_INPUTS) *block++ = quantize(x + i, width - i, least_peak);
}

void transform_rows(Team *team, const Rows *job) {
  share(team, transform_row, job, job->x->shape[0], ROWS_PER_TASK);
}

void quantize_rows(Team *team, const Rows *job) {
  share(team, quantize_row, job, job->x->shape[0], ROWS_PER_TASK);
}
