// The threads of one run. Python starts and ends them; between kernels they spin, since waking a
// thread takes longer than most kernels do.
#include <stdatomic.h>

#include "kernels.h"

int sched_yield(void);

enum { SPINS_PER_YIELD = 64 };

struct Team {
  _Atomic long is_dismissed, unclaimed, unfinished;
  Kernel *kernel;
  const void *job;
  long count, grain;
};

// A task is claimed before its job is read, and the job lasts until every claim is finished. So
// nobody waits for a thread that has yet to start, or that has lost its core between tasks.
static int do_task(Team *team) {
  long left = team->unclaimed;
  if (!left || !atomic_compare_exchange_strong(&team->unclaimed, &left, left - 1)) return left > 0;
  long first = (ceil_div(team->count, team->grain) - left) * team->grain;
  for (long i = first, end = MIN(first + team->grain, team->count); i < end; i++)
    team->kernel(team->job, i);
  team->unfinished--;
  return 1;
}

static void wait_a_moment(long spins) {
  if (spins % SPINS_PER_YIELD) _mm_pause();
  else sched_yield();
}

void share(Team *team, Kernel *kernel, const void *job, long count, long grain) {
  team->kernel = kernel, team->job = job, team->count = count, team->grain = grain;
  team->unfinished = ceil_div(count, grain);
  team->unclaimed = ceil_div(count, grain);  // Last, as the others start on seeing it.
  for (long spins = 0; team->unfinished;)
    if (!do_task(team)) wait_a_moment(++spins);
}

void help(Team *team) {
  for (long spins = 0; !team->is_dismissed;)
    if (!do_task(team)) wait_a_moment(++spins);
}
