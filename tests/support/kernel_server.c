// Runs passes for another process, so that QEMU can run Arm's kernels. It first writes the size of a
// block. Then, for each pass, it reads the threads, the count of arrays and each array with its size
// before it, and writes the arrays back. The first array is the pass, and the others its regions.
//
// Building a C library for Arm takes minutes, so the little that the kernels need of one is here.
#include <stddef.h>

extern const long block_bytes;
void run(const long *words, char *const *regions, long threads);

enum { READ = 63, WRITE = 64, EXIT = 93, INPUT = 0, OUTPUT = 1 };

static long system_call(long number, long first, const void *second, long third) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x2 __asm__("x2") = third;
  register const void *x1 __asm__("x1") = second;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
}

static void transfer(long call, long file, const void *data, long size) {
  for (long done = 0, moved; done < size; done += moved)
    if ((moved = system_call(call, file, (const char *)data + done, size - done)) <= 0)
      system_call(EXIT, 0, nullptr, 0);
}

static long read_number(void) {
  long number;
  transfer(READ, INPUT, &number, sizeof number);
  return number;
}

void _start(void) {
  alignas(64) static char memory[1 << 28];
  for (transfer(WRITE, OUTPUT, &block_bytes, sizeof block_bytes);;) {
    long threads = read_number(), count = read_number(), sizes[count];
    char *arrays[count], *unused = memory;
    for (long i = 0; i < count; unused += (sizes[i++] | 63) + 1) {
      arrays[i] = unused, sizes[i] = read_number();
      transfer(READ, INPUT, arrays[i], sizes[i]);
    }
    run((const long *)arrays[0], arrays + 1, threads);
    for (long i = 0; i < count; i++) transfer(WRITE, OUTPUT, arrays[i], sizes[i]);
  }
}

void *memcpy(void *to, const void *from, size_t size) {
  while (size--) ((char *)to)[size] = ((const char *)from)[size];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  while (size--) ((char *)to)[size] = byte;
  return to;
}

// Of 1 or more. Twelve square roots bring it near 1, where a series of two terms is enough.
float logf(float x) {
  double root = x;
  for (int i = 0; i < 12; i++) root = __builtin_sqrt(root);
  double z = (root - 1) / (root + 1);
  return 4096 * 2 * (z + z * z * z / 3);
}

// It refuses every thread, as a system may.
int pthread_create(void) { return -1; }
int pthread_join(void) { return -1; }
int sched_yield(void) { return 0; }
