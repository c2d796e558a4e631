// A pointer chase in plain OpenCL C 1.1, which has no clock: the host times whole launches.
//
// A chain has a node in every `spacing` bytes of its span. A lap goes over all cells of 128 bytes
// once for each node that a cell holds, so a line is met again only after all the others, whatever
// its size, and fetching the line beside it gains nothing. Cells are shuffled within windows too
// wide for a prefetcher to follow, yet narrow enough for a TLB.

#define CELL 128
#define WINDOW 8192  // cells

typedef struct {
    uint origin;  // in words
    uint cells, spacing, scattered, salt;
} Chain;

uint hash(uint value) {
    value = (value ^ (value >> 16)) * 0x85EBCA6Bu;
    value = (value ^ (value >> 13)) * 0xC2B2AE35u;
    return value ^ (value >> 16);
}

// A permutation of 0 .. count - 1: one of the next power of two, repeated until it is in range.
uint shuffled(uint index, uint count, uint salt) {
    const uint bits = 32 - clz((count - 1) | 3), mask = (1u << bits) - 1;
    do {
        index = ((index + salt) * 0x9E3779B1u) & mask;
        index = ((index ^ (index >> (bits / 2))) * 0x85EBCA6Bu) & mask;
        index = ((index ^ (index >> (bits / 2))) * 0xC2B2AE35u) & mask;
        index ^= index >> (bits / 2);
    } while (index >= count);
    return index;
}

uint nodes(Chain chain) { return chain.cells * max(CELL / chain.spacing, 1u); }

// The word that holds the node at this place of the lap.
uint node(Chain chain, uint place) {
    const uint phase = place / chain.cells, rank = place % chain.cells;
    const uint window = rank & ~(WINDOW - 1);
    const uint count = min(chain.cells - window, (uint)WINDOW);
    const uint cell = window + shuffled(rank - window, count, chain.salt + window / WINDOW);
    // Phases take the bytes 0, 64, 32 and 96, to alternate between the halves of a cell.
    uint word = cell * (max(chain.spacing, (uint)CELL) / 4) + (phase & 1) * 16 + (phase & 2) * 4;
    if (chain.scattered) word += hash(word + chain.salt) & (chain.spacing / 4 - 1);
    return chain.origin + word;
}

#define CHAIN_ARGUMENTS uint origin, uint cells, uint spacing, uint scattered, uint salt

// Links only the `steps` nodes that will be followed: a lap of a wide span has millions.
__kernel void link_chain(__global uint* words, CHAIN_ARGUMENTS, uint first, uint steps) {
    const Chain chain = {origin, cells, spacing, scattered, salt};
    const uint count = nodes(chain);
    for (uint done = get_global_id(0); done < min(steps, count); done += get_global_size(0))
        words[node(chain, (first + done) % count)] = node(chain, (first + done + 1) % count);
}

// This work-item's share of a lap from `first`, with many loads in flight. Over many windows the
// order within one hardly matters, and that of the addresses is far quicker.
uint lap(__global const uint* words, Chain chain, uint first) {
    const uint count = nodes(chain), items = get_local_size(0);
    uint sum = 0;
    if (chain.cells <= 4 * WINDOW) {
        for (uint place = first + get_local_id(0); place < first + count; place += items)
            sum += words[node(chain, place < count ? place : place - count)];
    } else {
        const uint start = (first % chain.cells & ~(WINDOW - 1)) * (count / chain.cells);
        const uint step = chain.spacing / 4;
        for (uint place = start + get_local_id(0); place < start + count; place += items)
            sum += words[chain.origin + (place < count ? place : place - count) * step];
    }
    return sum;
}

// One work-group. All its items first make `laps` laps, which leaves the caches as a chase would;
// then one item follows the chain. `chasers` is 1: were that known to the compiler, it could move
// the loads to an AMD card's scalar cache.
__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void chase(__global const uint* words, CHAIN_ARGUMENTS, uint laps, uint first, uint steps,
           uint chasers, __global uint* faults) {
    const Chain chain = {origin, cells, spacing, scattered, salt};
    const uint count = nodes(chain), item = get_local_id(0);
    uint sum = 0;
    for (uint left = laps; left > 0; left--) sum += lap(words, chain, first);
    if (sum == 0x5BD1E995u) faults[1] = sum;  // only so that the laps are not optimised away
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (item >= chasers) return;
    uint at = node(chain, first + item);
    for (uint step = 0; step < steps; step += 8) {
        at = words[words[words[words[at]]]];
        at = words[words[words[words[at]]]];
    }
    if (at != node(chain, (first + item + steps) % count)) faults[0] = 1;
}
