// Bandwidth in plain OpenCL C 1.1. WIDTH is the words of one access, ITEMS a work-group's size.
//
// The buffer is cut into tiles of `depth` accesses for each item of a work-group.

#define KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void

#if WIDTH == 16
typedef uint16 Vector;
#define LANES (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define QUARTER(v) (v.s0123 + v.s4567 + v.s89ab + v.scdef)
#else
typedef uint4 Vector;
#define LANES (uint4)(0, 1, 2, 3)
#define QUARTER(v) v
#endif

// Hashed, so that no memory system can compress it and no wrong set of words has the same sum.
Vector pattern(uint index, uint salt) {
    const Vector mixed = (LANES + (index * WIDTH + salt)) * 0x9E3779B1u;
    return mixed ^ (mixed >> 15);
}

// Timed and checked launches run the same code, but only a checked one pays for the atomics.
// The test of the sum keeps the compiler from skipping the loads of the others.
void report(Vector sums, __global uint* total, uint checked) {
    const uint4 four = QUARTER(sums);
    const uint sum = four.x + four.y + four.z + four.w;
    if (checked || sum == 0x5BD1E995u) atomic_add(total, sum);
}

Vector sum_of_tile(__global const Vector* data, uint tile, uint depth) {
    __global const Vector* at = data + (tile * depth * ITEMS + get_local_id(0));
    Vector even = 0, odd = 0;
    for (uint done = 0; done < depth; done += 4, at += 4 * ITEMS) {
        even += at[0] + at[2 * ITEMS];
        odd += at[ITEMS] + at[3 * ITEMS];
    }
    return even + odd;
}

// Each work-group reads one tile.
KERNEL read_once(__global const Vector* data, uint depth, __global uint* total, uint checked) {
    report(sum_of_tile(data, get_group_id(0), depth), total, checked);
}

// Each work-group reads all tiles, `passes` times, which fits a cache whether or not cores share
// it. The count of tiles is prime and each group has a step of its own, so that no group can
// trail another and find its lines in a nearer cache.
KERNEL read_again(__global const Vector* data, uint depth, uint tiles, uint passes,
                  __global uint* total, uint checked) {
    const uint step = 1 + get_group_id(0) % (tiles - 1);
    uint tile = get_group_id(0) * 7919 % tiles;
    Vector sums = 0;
    for (uint left = passes * tiles; left > 0; left--) {
        sums += sum_of_tile(data, tile, depth);
        tile += tile + step < tiles ? step : step - tiles;
    }
    report(sums, total, checked);
}

KERNEL write_once(__global Vector* data, uint depth, uint salt) {
    uint index = get_group_id(0) * depth * ITEMS + get_local_id(0);
    for (uint done = 0; done < depth; done++, index += ITEMS) data[index] = pattern(index, salt);
}

// The sum that the pattern has over the first `count` accesses, without looking at memory.
KERNEL expect(uint count, uint salt, __global uint* total) {
    Vector sums = 0;
    for (uint index = get_global_id(0); index < count; index += get_global_size(0))
        sums += pattern(index, salt);
    report(sums, total, 1);
}
