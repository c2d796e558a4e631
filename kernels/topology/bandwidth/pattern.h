// What the buffers hold, and how a kernel proves that it read all of it.
#pragma once
#include "gpu.h"

#define BOUNDED __launch_bounds__(1024)

// Hashed, so that no memory system can compress it and no wrong set of words has the same sum.
INLINE u32 word(u32 index, u32 salt) {
    const u32 mixed = (index + salt) * 0x9E3779B1u;
    return mixed ^ (mixed >> 15);
}

// Sixteen bytes, the widest access that every card has.
INLINE uint4 vector(u32 index, u32 salt) {
    const u32 first = 4 * index;
    return make_uint4(word(first, salt), word(first + 1, salt), word(first + 2, salt),
                      word(first + 3, salt));
}

INLINE u32 fold(uint4 value) { return value.x + value.y + value.z + value.w; }

// Timed and checked launches run the same code, but only a checked one pays for the atomics.
// The test of the sum keeps the compiler from skipping the loads of the others.
INLINE void report(u32 sum, u32* total, u32 checked) {
    if (checked || sum == 0x5BD1E995u) atomicAdd(total, sum);
}
