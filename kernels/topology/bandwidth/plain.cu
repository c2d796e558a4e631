// The baseline of benchmarks/topology_bandwidth.py: grid-stride loops of 16-byte accesses.
#include "pattern.h"

template <bool PAST_L1>
INLINE void read(const uint4* data, u64 count, u32 passes, u32* total, u32 checked) {
    u32 sum = 0;
    for (u32 pass = 0; pass < passes; pass++) {
        for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
#if ON_AMD
            sum += fold(data[i]);
#else
            sum += fold(PAST_L1 ? __ldcg(data + i) : data[i]);
#endif
    }
    report(sum, total, checked);
}

KERNEL read_main(const uint4* data, u64 count, u32 passes, u32* total, u32 checked) {
    read<false>(data, count, passes, total, checked);
}

KERNEL read_l2(const uint4* data, u64 count, u32 passes, u32* total, u32 checked) {
    read<true>(data, count, passes, total, checked);
}

KERNEL write(uint4* data, u64 count, u32 passes, u32 salt) {
    for (u32 left = passes; left-- > 0;) {
        for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
            data[i] = vector(i, salt + left);
    }
}
