// The bare multiply instruction of the kernels' instruction set, on registers alone.
#include "instructions.h"

// Returns how many products of two bytes it has made.
__attribute__((visibility("default"))) long multiply(long rounds) {
#if defined(AMX)
  alignas(64) static const struct { uint8_t head[16]; uint16_t bytes[16]; uint8_t rows[16]; } shapes = {
    {1}, {[0 ... 7] = 64}, {[0 ... 7] = 16}};
  _tile_loadconfig(&shapes);
  for (long i = 0; i < rounds; i++)
    _tile_dpbsud(0, 4, 6), _tile_dpbsud(1, 4, 7), _tile_dpbsud(2, 5, 6), _tile_dpbsud(3, 5, 7);
  _tile_release();
  return rounds * 4 * 16 * 16 * 64;
#else
  enum { SUMS = 6 * TILE_VECTORS };
  Ints sums[SUMS] = {}, a = (Ints){} + 0x5A3C7E19, b = (Ints){} + 0x13F2E927;
  for (long i = 0; i < rounds; i++)
    _Pragma("clang loop unroll(full)") for (int s = 0; s < SUMS; s++)
#if defined(AVX2)  // Its sums take an instruction of their own, which is left out.
      __asm__ volatile("vpmaddubsw %1, %2, %0" : "=x"(sums[s]) : "x"(a), "x"(b));
#elif defined(AVX_VNNI)
      __asm__ volatile("%{vex%} vpdpbusd %1, %2, %0" : "+x"(sums[s]) : "x"(a), "x"(b));
#elif defined(AVX512_VNNI)
      __asm__ volatile("vpdpbusd %1, %2, %0" : "+v"(sums[s]) : "v"(a), "v"(b));
#else
      __asm__ volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums[s]) : "w"(a), "w"(b));
#endif
  return rounds * SUMS * 4 * LANES;
#endif
}
