// All that differs between the instruction sets, apart from AMX's tiles: the width of a vector,
// how many of them a tile's row has, and the int8 product. The build defines one set's name.
#pragma once
#include <stdint.h>

#if defined(DOTPROD)
#include <arm_neon.h>
#else
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

// Six rows of sums, a row of weights and one input fill the 16 or 32 registers.
#if defined(AVX2) || defined(AVX_VNNI)
enum { LANES = 8, TILE_VECTORS = 2 };
#elif defined(AVX512_VNNI) || defined(AMX)
enum { LANES = 16, TILE_VECTORS = 4 };
#elif defined(DOTPROD)
enum { LANES = 4, TILE_VECTORS = 4 };
#endif

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// Adds to each lane the products of its four `weights`, which are stored 128 too high, and its four
// `levels`. `widened` then gives a lane's sum.
INLINE Ints add_products(Ints sums, Ints weights, Ints levels) {
#if defined(AVX2)
  sums = (Ints)_mm256_add_epi16((__m256i)sums, _mm256_maddubs_epi16((__m256i)weights, (__m256i)levels));
#ifdef __AVX2__
  __asm__ volatile("" : "+x"(sums));  // Reordered, the sums outgrow the registers.
#endif
  return sums;
#elif defined(AVX_VNNI)
  return (Ints)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)weights, (__m256i)levels);
#elif defined(DOTPROD)  // It takes both signed, and so the 128 comes off here.
  return (Ints)vdotq_s32((int32x4_t)sums, (int8x16_t)weights ^ INT8_MIN, (int8x16_t)levels);
#else
  return (Ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)weights, (__m512i)levels);
#endif
}

#if defined(AVX2)
// The usual product widens each step's sums to 32 bits, with a second multiplication. Here a lane
// is two sums of 16 bits, and is widened once a block, which quantize.c makes safe.
enum { HAS_NARROW_SUMS = true };

INLINE Ints widened(Ints sums) {
  return (Ints)_mm256_madd_epi16((__m256i)sums, (__m256i)((Ints){} + 0x10001));
}

// The lane that cancels them all.
INLINE int32_t opposite(Ints sums) {
  uint32_t low = __builtin_reduce_add(sums & 0xFFFF), high = __builtin_reduce_add(sums >> 16);
  return (-low & 0xFFFF) | -high << 16;
}
#else
enum { HAS_NARROW_SUMS = false };

INLINE Ints widened(Ints sums) { return sums; }
INLINE int32_t opposite(Ints sums) { return -__builtin_reduce_add(sums); }
#endif

INLINE void spin_once(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
}
