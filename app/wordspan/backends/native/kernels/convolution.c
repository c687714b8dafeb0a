// A dense or depthwise convolution of `[height, width, channels]`, with centred zero padding.
#include "kernels.h"

enum { VECTORS = 4, ROWS_PER_TASK = 4 };

typedef struct {
  const Array *x, *out;
  const Array *taps, *bias;  // `[height, width, inputs, outputs]`, padded to whole `VECTORS`.
  long stride, is_depthwise;
  Function function;
} Convolution;

INLINE void convolve_pixel(const Convolution *job, long row, long column, long channel) {
  const Array *x = job->x, *taps = job->taps;
  long top = row * job->stride - taps->shape[0] / 2, left = column * job->stride - taps->shape[1] / 2;
  long channels = job->out->shape[2];
  Vector sums[VECTORS];
  __builtin_memcpy(sums, AT(job->bias, channel), sizeof sums);
  for (long i = MAX(-top, 0); i < MIN(taps->shape[0], x->shape[0] - top); i++)
    for (long j = MAX(-left, 0); j < MIN(taps->shape[1], x->shape[1] - left); j++)
      for (long k = 0; k < taps->shape[2]; k++) {
        const float *pixel = AT(x, top + i, left + j), *weights = AT(taps, i, j, k, channel);
        UNROLLED for (long v = 0; v < VECTORS; v++) {
          Vector input = job->is_depthwise ? load(pixel, channel + v * LANES, channels) : splat(pixel[k]);
          sums[v] += input * _mm256_loadu_ps(weights + v * LANES);
        }
      }
  UNROLLED for (long v = 0; v < VECTORS; v++)
    store(AT(job->out, row, column), channel + v * LANES, channels, activate(job->function, sums[v]));
}

static void convolve_row(const void *task, long row) {
  const Convolution *job = task;
  for (long column = 0; column < job->out->shape[1]; column++)
    for (long channel = 0; channel < job->out->shape[2]; channel += VECTORS * LANES)
      convolve_pixel(job, row, column, channel);
}

void convolution(Team *team, const Convolution *job) {
  share(team, convolve_row, job, job->out->shape[0], ROWS_PER_TASK);
}
