// The library's one function, which makes all the calls of a pass. plan.py writes them, as longs:
//
//   pass    the count of calls, and each call
//   call    a kernel's number, the count of its job's fields, and each field
//   field   `NUMBER` and the number; or an array's region, offset, rank, shape and strides
#include "kernels.h"

enum { NUMBER = -1, MAX_FIELDS = 12 };

static Kernel *const KERNELS[] = {attention, convolution, elementwise, linear, pack, transform};

typedef struct { const long *words; char *const *regions; } Pass;

// Returns where the next call starts.
static const long *make_call(Team *team, const long *word, char *const *regions) {
  Kernel *kernel = KERNELS[*word++];
  Array arrays[MAX_FIELDS];
  union { const Array *array; long number; } job[MAX_FIELDS];
  for (long count = *word++, i = 0; i < count; i++)
    if (word[0] == NUMBER) {
      job[i].number = word[1];
      word += 2;
    } else {
      long rank = word[2];
      arrays[i] = (Array){regions[word[0]] + word[1], rank, word + 3, word + 3 + rank};
      job[i].array = arrays + i;
      word += 3 + 2 * rank;
    }
  kernel(team, job);
  return word;
}

static void make_calls(Team *team, const void *argument) {
  const Pass *pass = argument;
  const long *word = pass->words;
  for (long count = *word++; count--;) word = make_call(team, word, pass->regions);
}

#pragma GCC visibility push(default)

const long block_bytes = sizeof(Block);

// `regions` are the addresses from which the arrays' offsets count.
void run(const long *words, char *const *regions, long threads) {
  with_team(threads, make_calls, &(Pass){words, regions});
}
