// Bandwidth of what each multiprocessor has to itself: L1 by its paths, and shared memory.
//
// Every group of COLUMNS threads goes over the same small table in each pass. `turn` moves a thread
// to another column between passes: unknown to the compiler, it keeps the loads inside the loop.
#include "pattern.h"

constexpr u32 ROWS = 8, COLUMNS = 64;

template <class Load> INLINE u32 read_table(Load load, u32 passes, u32 turn) {
    u32 sum = 0, column = threadIdx.x % COLUMNS;
#pragma unroll 2
    for (u32 pass = 0; pass < passes; pass++) {
        uint4 values[ROWS];
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) values[row] = load(row * COLUMNS, column);
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) sum += fold(values[row]);
        column = (column + turn) % COLUMNS;
    }
    return sum;
}

KERNEL BOUNDED read_l1(const uint4* data, u32 passes, u32 turn, u32* total, u32 checked) {
    const auto load = [=](u32 row, u32 column) {
#if ON_AMD
        return (data + column)[row];
#else
        return __ldca(data + column + row);
#endif
    };
    report(read_table(load, passes, turn), total, checked);
}

KERNEL BOUNDED read_shared(const uint4* data, u32 passes, u32 turn, u32* total, u32 checked) {
    __shared__ uint4 table[ROWS * COLUMNS];
    for (u32 i = threadIdx.x; i < ROWS * COLUMNS; i += blockDim.x) table[i] = data[i];
    __syncthreads();
    const auto load = [&](u32 row, u32 column) { return table[row + column]; };
    report(read_table(load, passes, turn), total, checked);
}

// A cell always gets the same value, so the order of the groups does not matter. The block's sum is
// that of the table as it was left.
KERNEL BOUNDED write_shared(const uint4* data, u32 passes, u32 turn, u32* total, u32 checked) {
    __shared__ uint4 table[ROWS * COLUMNS];
    for (u32 i = threadIdx.x; i < ROWS * COLUMNS; i += blockDim.x) table[i] = data[i];
    __syncthreads();
    u32 column = threadIdx.x % COLUMNS;
#pragma unroll 2
    for (u32 pass = 0; pass < passes; pass++) {
        const uint4 value = vector(column, 0);
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) table[row * COLUMNS + column] = value;
        column = (column + turn) % COLUMNS;
    }
    __syncthreads();
    u32 sum = 0;
    for (u32 i = threadIdx.x; i < ROWS * COLUMNS; i += blockDim.x) sum += fold(table[i]);
    report(sum, total, checked);
}

// Lane n reads word n * stride, and then the same word of the next rows. Rows lie an odd number of
// words apart, and further than AMD's paired loads reach, so that no two loads can be merged.
constexpr u32 LANES = 32, WIDEST_STRIDE = 128, BANK_ROWS = 16, BANK_PITCH = 257;
constexpr u32 BANK_WORDS = LANES * WIDEST_STRIDE + BANK_ROWS * BANK_PITCH;

KERNEL BOUNDED read_banks(const u32* data, u32 stride, u32 passes, u32 turn, u32* total,
                          u32 checked) {
    __shared__ u32 words[BANK_WORDS];
    for (u32 i = threadIdx.x; i < BANK_WORDS; i += blockDim.x) words[i] = data[i];
    __syncthreads();
    u32 sum = 0, lane = threadIdx.x % LANES;
#pragma unroll 2
    for (u32 pass = 0; pass < passes; pass++) {
#pragma unroll
        for (u32 row = 0; row < BANK_ROWS; row++) sum += words[lane * stride + row * BANK_PITCH];
        lane = (lane + turn) % LANES;
    }
    report(sum, total, checked);
}

#if !ON_AMD
KERNEL BOUNDED read_readonly(const uint4* data, u32 passes, u32 turn, u32* total, u32 checked) {
    const auto load = [=](u32 row, u32 column) { return __ldg(data + column + row); };
    report(read_table(load, passes, turn), total, checked);
}

KERNEL BOUNDED read_texture(u64 texture, u32 passes, u32 turn, u32* total, u32 checked) {
    const auto load = [=](u32 row, u32 column) { return tex1Dfetch<uint4>(texture, row + column); };
    report(read_table(load, passes, turn), total, checked);
}

// The constant cache serves one address at a time, so all lanes of a warp ask for the same one.
constexpr u32 CONSTANT_ROWS = 16, CONSTANT_COLUMNS = 8;
__constant__ uint2 constants[CONSTANT_ROWS * CONSTANT_COLUMNS];

KERNEL BOUNDED read_constant_l1(const uint4*, u32 passes, u32 turn, u32* total, u32 checked) {
    u32 sum = 0, column = threadIdx.x / 32 % CONSTANT_COLUMNS;
#pragma unroll 2
    for (u32 pass = 0; pass < passes; pass++) {
#pragma unroll
        for (u32 row = 0; row < CONSTANT_ROWS; row++) {
            const uint2 value = constants[row * CONSTANT_COLUMNS + column];
            sum += value.x + value.y;
        }
        column = (column + turn) % CONSTANT_COLUMNS;
    }
    report(sum, total, checked);
}
#endif
