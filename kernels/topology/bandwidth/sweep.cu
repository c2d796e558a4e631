// Bandwidth of the levels that all multiprocessors share: L2, L3 and main memory.
//
// The buffer is cut into tiles of one access a thread, DEPTH times over. Block x takes the tiles
// x, x + gridDim.x, ... and goes over them `passes` times; each row of the grid does it all again.
#include "pattern.h"

#if defined(__GFX12__)
#define PAST_L1_BITS "scope:SCOPE_DEV"
#elif defined(__GFX10__)
#define PAST_L1_BITS "glc dlc"  // one bit for L0, one for the shader array's L1
#elif defined(__gfx942__) || defined(__gfx950__)
#define PAST_L1_BITS "nt"  // sc0 still hits in L1, and sc1 may pass a die's L2 by as well
#else
#define PAST_L1_BITS "glc"
#endif

#if defined(__GFX12__)
#define AWAIT_LOADS "s_wait_loadcnt 0"
#else
#define AWAIT_LOADS "s_waitcnt vmcnt(0)"
#endif

// The sum of DEPTH vectors that lie blockDim.x apart, with all their loads in flight at once.
template <int DEPTH, bool PAST_L1> INLINE u32 sum_of(const uint4* at) {
    u32 sum = 0;
#if ON_AMD
    if constexpr (PAST_L1) {
        // The compiler does not count loads in assembly, so each value passes through the wait.
        typedef u32 Words __attribute__((ext_vector_type(4)));
        Words values[DEPTH];
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            asm volatile("global_load_dwordx4 %0, %1, off " PAST_L1_BITS
                         : "=&v"(values[i]) : "v"(at + i * blockDim.x));
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
            asm volatile(AWAIT_LOADS : "+v"(values[i]));
            sum += values[i].x + values[i].y + values[i].z + values[i].w;
        }
        return sum;
    }
#endif
    uint4 values[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
#if ON_AMD
        values[i] = at[i * blockDim.x];
#else
        values[i] = PAST_L1 ? __ldcg(at + i * blockDim.x) : at[i * blockDim.x];
#endif
    }
#pragma unroll
    for (int i = 0; i < DEPTH; i++) sum += fold(values[i]);
    return sum;
}

template <int DEPTH, bool PAST_L1>
INLINE void read(const uint4* data, u32 tiles, u32 passes, u32* total, u32 checked) {
    u32 sum = 0;
#pragma unroll 1
    for (u32 pass = 0; pass < passes; pass++) {
#pragma unroll 1
        for (u32 tile = blockIdx.x; tile < tiles; tile += gridDim.x)
            sum += sum_of<DEPTH, PAST_L1>(data + (tile * DEPTH * blockDim.x + threadIdx.x));
    }
    report(sum, total, checked);
}

// Every pass stores other values; the last one leaves the pattern of `salt`.
template <int DEPTH> INLINE void write(uint4* data, u32 tiles, u32 passes, u32 salt) {
#pragma unroll 1
    for (u32 left = passes; left-- > 0;) {
#pragma unroll 1
        for (u32 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
            const u32 first = tile * DEPTH * blockDim.x + threadIdx.x;
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                data[first + i * blockDim.x] = vector(first + i * blockDim.x, salt + left);
        }
    }
}

#define OF_DEPTH(N)                                                                                \
    KERNEL BOUNDED read_##N(const uint4* data, u32 tiles, u32 passes, u32* total, u32 checked) {   \
        read<N, false>(data, tiles, passes, total, checked);                                       \
    }                                                                                              \
    KERNEL BOUNDED read_l2_##N(const uint4* data, u32 tiles, u32 passes, u32* total, u32 checked) {\
        read<N, true>(data, tiles, passes, total, checked);                                        \
    }                                                                                              \
    KERNEL BOUNDED write_##N(uint4* data, u32 tiles, u32 passes, u32 salt) {                       \
        write<N>(data, tiles, passes, salt);                                                       \
    }

OF_DEPTH(1)
OF_DEPTH(2)
OF_DEPTH(4)
OF_DEPTH(8)

// One word in every `stride`. A thread takes sixteen, to keep enough bytes in flight.
KERNEL BOUNDED read_strided(const u32* data, u32 stride, u32* total, u32 checked) {
    const u32* at = data + (u64)(blockIdx.x * 16 * blockDim.x + threadIdx.x) * stride;
    u32 sum = 0;
#pragma unroll
    for (int i = 0; i < 16; i++) sum += at[i * blockDim.x * stride];
    report(sum, total, checked);
}

// Over one word in every `stride`: the sum that the pattern has, and how many words differ from it.
KERNEL BOUNDED audit(const u32* data, u64 count, u32 stride, u32 salt, u32* sum_and_faults) {
    u32 sum = 0, faults = 0;
    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const u32 expected = word(i * stride, salt);
        sum += expected;
        faults += data[i * stride] != expected;
    }
    atomicAdd(sum_and_faults, sum);
    if (faults) atomicOr(sum_and_faults + 1, 1u);
}
