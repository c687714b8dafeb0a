// A copy, a sum or a product of arrays of one shape, at any strides.
#include "kernels.h"

enum { VALUES_PER_TASK = 8192 };

typedef struct {
  const Array *out, *x, *y;  // Without `x`, a copy fills with zeros.
  enum : long { COPY, ADD, MULTIPLY } operation;
} Elementwise;

// The last axis is the row. `step` is set to its stride, in floats.
INLINE float *row_of(const Array *array, long row, long *step) {
  static float zero;
  if (!array) return *step = 0, &zero;
  char *data = array->data;
  for (long axis = array->rank - 2; axis >= 0; row /= array->shape[axis--])
    data += row % array->shape[axis] * array->strides[axis];
  *step = array->strides[array->rank - 1] / sizeof(float);
  return (float *)data;
}

INLINE void combine(long operation, long width, float *restrict out, long out_step, const float *x,
                    long x_step, const float *y, long y_step) {
  for (long i = 0; i < width; i++) {
    float a = x[i * x_step], b = y[i * y_step];
    out[i * out_step] = operation == COPY ? a : operation == ADD ? a + b : a * b;
  }
}

static void do_row(const void *task, long row) {
  const Elementwise *job = task;
  long width = job->out->shape[job->out->rank - 1], out_step, x_step, y_step;
  float *out = row_of(job->out, row, &out_step);
  const float *x = row_of(job->x, row, &x_step), *y = row_of(job->y, row, &y_step);
  // The usual strides are compiled apart, and so in vectors.
  bool are_dense = out_step == 1 && x_step == 1;
  if (are_dense && y_step == 0) combine(job->operation, width, out, 1, x, 1, y, 0);
  else if (are_dense && y_step == 1) combine(job->operation, width, out, 1, x, 1, y, 1);
  else combine(job->operation, width, out, out_step, x, x_step, y, y_step);
}

void elementwise(Team *team, const void *job) {
  const Array *out = ((const Elementwise *)job)->out;
  long rows = 1;
  for (long axis = 0; axis < out->rank - 1; axis++) rows *= out->shape[axis];
  share(team, do_row, job, rows, ceil_div(VALUES_PER_TASK, out->shape[out->rank - 1]));
}
