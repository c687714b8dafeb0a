// A dense or depthwise convolution of `[height, width, channels]`, with centred zero padding.
#include "kernels.h"

enum { CHANNELS = 32, ROWS_PER_TASK = 4 };
typedef float Channels __attribute__((vector_size(CHANNELS * sizeof(float)), aligned(4)));

// All but a dense convolution's input have whole multiples of `CHANNELS`.
typedef struct {
  const Array *x, *out;
  const Array *weights, *bias;  // `[height, width, inputs, outputs]`, and `[outputs]`.
  long stride, is_depthwise;
  Function function;
} Convolution;

typedef struct { const float *input, *weights; } Tap;

// Those of an output pixel that fall inside the image. Returns their count.
static long find_taps(const Convolution *job, long row, long column, Tap *taps) {
  const long *size = job->weights->shape, *image = job->x->shape;
  long top = row * job->stride - size[0] / 2, left = column * job->stride - size[1] / 2, count = 0;
  for (long i = MAX(-top, 0); i < MIN(size[0], image[0] - top); i++)
    for (long j = MAX(-left, 0); j < MIN(size[1], image[1] - left); j++)
      for (long k = 0; k < size[2]; k++)
        taps[count++] = (Tap){AT(job->x, top + i, left + j, k), AT(job->weights, i, j, k)};
  return count;
}

static void convolve_row(const void *task, long row) {
  const Convolution *job = task;
  const long *size = job->weights->shape, width = job->out->shape[1], channels = size[3];
  const long step = job->stride * job->x->strides[1] / sizeof(float);
  const float *bias = AT(job->bias, 0);
  Tap taps[size[0] * size[1] * size[2]];
  for (long column = 0, count = 0, shift = 0; column < width; column++, shift += step) {
    // Away from the edges, a pixel's taps are those of the one before it, shifted.
    if (MIN(column - 1, width - 1 - column) < size[1] / 2)
      count = find_taps(job, row, column, taps), shift = 0;
    float *out = AT(job->out, row, column);
    for (long c = 0; c < channels; c += CHANNELS) {
      Channels sums = *(Channels *)(bias + c);
      if (job->is_depthwise)
        for (const Tap *tap = taps; tap < taps + count; tap++)
          sums += *(Channels *)(tap->input + shift + c) * *(Channels *)(tap->weights + c);
      else
        for (const Tap *tap = taps; tap < taps + count; tap++)
          sums += tap->input[shift] * *(Channels *)(tap->weights + c);
      *(Channels *)(out + c) = sums;
    }
  }
  activate(job->function, AT(job->out, row), width * channels);
}

void convolution(Team *team, const void *job) {
  share(team, convolve_row, job, ((const Convolution *)job)->out->shape[0], ROWS_PER_TASK);
}
