// The textbook pointer chase, as a baseline: stored links, and two clocks around the whole lap.
#include "gpu.h"

KERNEL link_lines(u64* words, u64 count, u64 step) {
    const u64 line = (u64)blockIdx.x * blockDim.x + threadIdx.x;
    if (line < count) words[line * step] = (u64)(words + (line + 1) % count * step);
}

KERNEL follow(u64 address, u32 warming, u32 timed, u64* out) {
    long long start = 0;
#pragma unroll 1
    for (int lap = 0; lap < 2; ++lap) {
        start = clock64();
#pragma unroll 16
        for (u32 load = 0; load < (lap ? timed : warming); ++load)
            asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(address));
    }
    out[1] = address;
    out[0] = clock64() - start;
}
