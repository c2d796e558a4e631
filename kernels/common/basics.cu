#include "gpu.h"

// The first kernel of every run: proves that compiling, launching and copying back work.
KERNEL trial(u32* out) { out[threadIdx.x] = threadIdx.x * 3 + 1; }

// Keeps the stream busy while the host enqueues what is to be timed.
KERNEL delay(u64 nanoseconds) {
#if ON_AMD
    // The constant-rate clock runs at 100 MHz; clock64() has only 20 bits on gfx11.
    const u64 start = wall_clock64();
    while ((wall_clock64() - start) * 10 < nanoseconds) {}
#else
    // globaltimer ticks too coarsely on some cards. Two cycles a nanosecond is near enough.
    const long long start = clock64();
    while (clock64() - start < 2 * (long long)nanoseconds) {}
#endif
}
