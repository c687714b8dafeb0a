// The threads of one pass. Between kernels they spin, since waking a thread takes longer than most
// kernels do.
#include <stdatomic.h>

#include "kernels.h"

typedef unsigned long Thread;
int pthread_create(Thread *, const void *attributes, void *start(void *), void *argument);
int pthread_join(Thread, void **result);
int sched_yield(void);

enum { SPINS_PER_YIELD = 64 };

struct Team {
  _Atomic long is_dismissed, unclaimed, unfinished;
  Task *task;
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
    team->task(team->job, i);
  team->unfinished--;
  return 1;
}

static void wait_a_moment(long spins) {
  if (spins % SPINS_PER_YIELD) spin_once();
  else sched_yield();
}

void share(Team *team, Task *task, const void *job, long count, long grain) {
  if (count <= grain) {
    for (long i = 0; i < count; i++) task(job, i);
    return;
  }
  team->task = task, team->job = job, team->count = count, team->grain = grain;
  team->unfinished = ceil_div(count, grain);
  team->unclaimed = ceil_div(count, grain);  // Last, as the others start on seeing it.
  for (long spins = 0; team->unfinished;)
    if (!do_task(team)) wait_a_moment(++spins);
}

static void *help(void *argument) {
  Team *team = argument;
  for (long spins = 0; !team->is_dismissed;)
    if (!do_task(team)) wait_a_moment(++spins);
  return nullptr;
}

// Where the system refuses a thread, the others do its share.
void with_team(long threads, void lead(Team *, const void *), const void *argument) {
  Team team = {};
  Thread helpers[threads];
  long started = 0;
  while (started < threads - 1 && !pthread_create(helpers + started, nullptr, help, &team)) started++;
  lead(&team, argument);
  team.is_dismissed = true;
  while (started--) pthread_join(helpers[started], nullptr);
}
