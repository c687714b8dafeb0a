// Functions of a row. It may be rounded to int8 at once, while it is still in the cache.
#include "kernels.h"

enum { ROWS_PER_TASK = 8 };
static const float LEAST_PROBABILITY = 1e-3f;

typedef struct {
  const Array *x, *out;  // `out` holds floats or blocks.
  const Array *weight, *bias, *epsilon;
  Function function;
  long quantizes;
} Rows;

// 2^n times a Taylor series of the rest. The limits keep slow, subnormal numbers out of later sums.
INLINE float exponential(float x) {
  const float rounder = 0x1.8p23f + 127;  // Adding it leaves n + 127 in a float's lowest bits.
  x = MAX(-60, x), x = MIN(60, x);
  union { float value; uint32_t bits; } power = {x * 1.44269504f + rounder};
  float r = x - (power.value - rounder) * 0.69314718f;
  power.bits <<= 23;
  return power.value * (1 + r * (1 + r * (.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f))))));
}

// As a comparison, it becomes a masked store, which is slow.
INLINE float relu(float x) { return (x + __builtin_fabsf(x)) / 2; }

// The normal distribution's tail is Abramowitz and Stegun's 26.2.17.
INLINE float gelu(float x) {
  float size = __builtin_fabsf(x), t = 1 / (1 + 0.2316419f * size);
  float series = 0.31938153f + t * (-0.35656378f + t * (1.7814779f + t * (-1.821256f + t * 1.3302744f)));
  return relu(x) - size * t * series * 0.39894228f * exponential(-x * x / 2);
}

void activate(Function function, float *x, long width) {
  if (function == RELU) for (long i = 0; i < width; i++) x[i] = relu(x[i]);
  if (function == SILU) for (long i = 0; i < width; i++) x[i] /= 1 + exponential(-x[i]);
  if (function == GELU) for (long i = 0; i < width; i++) x[i] = gelu(x[i]);
  if (function == SIGMOID) for (long i = 0; i < width; i++) x[i] = 1 / (1 + exponential(-x[i]));
  if (function == TANH) for (long i = 0; i < width; i++) x[i] = 2 / (1 + exponential(-2 * x[i])) - 1;
}

// In one loop, the choice becomes a gather, which takes ten times as long.
void add_row(float *restrict x, const float *y, long y_stride, long width) {
  if (y_stride) for (long i = 0; i < width; i++) x[i] += y[i];
  else for (long i = 0; i < width; i++) x[i] += *y;
}

void multiply_row(float *restrict x, const float *y, long y_stride, long width) {
  if (y_stride) for (long i = 0; i < width; i++) x[i] *= y[i];
  else for (long i = 0; i < width; i++) x[i] *= *y;
}

static float highest(const float *x, long width) {
  Vector peaks = (Vector){} + x[0];
  long i = 0;
  for (; i + LANES <= width; i += LANES) peaks = __builtin_elementwise_max(peaks, *(Vector *)(x + i));
  float peak = __builtin_reduce_max(peaks);
  for (; i < width; i++) peak = MAX(peak, x[i]);
  return peak;
}

static float sum(const float *x, long width, bool of_squares) {
#pragma clang fp reassociate(on)
  float total = 0;
  for (long i = 0; i < width; i++) total += of_squares ? x[i] * x[i] : x[i];
  return total;
}

// `function` is `SOFTMAX` or `LOG_SOFTMAX`.
void softmax(Function function, float *x, long width) {
  float peak = highest(x, width), odds[width];
  for (long i = 0; i < width; i++) odds[i] = exponential(x[i] - peak);
  float total = sum(odds, width, false), log_total = __builtin_logf(total);
  if (function == SOFTMAX) for (long i = 0; i < width; i++) x[i] = odds[i] * (1 / total);
  else for (long i = 0; i < width; i++) x[i] = x[i] - peak - log_total;
}

static void layer_norm(const Rows *job, float *restrict x, long width) {
  const float *weight = AT(job->weight, 0), *bias = AT(job->bias, 0);
  float mean = sum(x, width, false) / width;
  for (long i = 0; i < width; i++) x[i] -= mean;
  float gain = 1 / __builtin_sqrtf(sum(x, width, true) / width + *(float *)job->epsilon->data);
  for (long i = 0; i < width; i++) x[i] = x[i] * gain * weight[i] + bias[i];
}

static void transform_row(const void *task, long row) {
  const Rows *job = task;
  long width = job->x->shape[1];
  float scratch[width + BLOCK_INPUTS], *y = job->quantizes ? scratch : AT(job->out, row);
  copy_row(y, AT(job->x, row), width);
  if (job->function == LAYER_NORM) layer_norm(job, y, width);
  else if (job->function >= SOFTMAX) softmax(job->function, y, width);
  else activate(job->function, y, width);
  // Nearly all classes are improbable. Their blocks become zeros, which the product skips.
  float least_peak = job->function == SOFTMAX ? LEAST_PROBABILITY : 0;
  for (long i = 0; job->quantizes && i < width; i += BLOCK_INPUTS)
    quantize(AT(job->out, row, i / BLOCK_INPUTS), y + i, width - i, least_peak);
  if (job->quantizes) share_scales(job->out, row);
}

void transform(Team *team, const void *job) {
  share(team, transform_row, job, ((const Rows *)job)->x->shape[0], ROWS_PER_TASK);
}
