// The timed loop. A ctypes call costs more than a small BLAS call, so the repeats happen here.
#include <stdint.h>
#include <string.h>
#include <time.h>

// Fortran BLAS takes only pointers and string lengths, and cuBLAS only pointers and integers, so
// each argument is one machine word. A callee ignores words past its last argument.
typedef uintptr_t W;

// In the order of native.Shape.
enum { FEW_WORDS, MANY_WORDS, RETURNS_DOUBLE, RETURNS_FLOAT };

typedef struct {
    void (*function)(void);
    W shape;
    W words[16];
} Call;

static double now(void) {
    struct timespec time;
#ifdef __APPLE__
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);  // its CLOCK_MONOTONIC counts whole microseconds
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    static time_t first;  // keeps the nanoseconds within a double's 53 bits
    if (!first) first = time.tv_sec;
    return (double)(time.tv_sec - first) + 1e-9 * (double)time.tv_nsec;
}

static inline int invoke(const Call *call) {
    const W *w = call->words;
    if (call->shape == FEW_WORDS)
        return ((int (*)(W, W, W, W, W, W))call->function)(w[0], w[1], w[2], w[3], w[4], w[5]);
    if (call->shape == MANY_WORDS)
        return ((int (*)(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W))call->function)(
            w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
            w[14], w[15]);
    if (call->shape == RETURNS_DOUBLE)
        *(double *)w[3] = ((double (*)(W, W, W))call->function)(w[0], w[1], w[2]);
    else
        *(float *)w[3] = ((float (*)(W, W, W))call->function)(w[0], w[1], w[2]);
    return 0;
}

// Returns the first status that is not zero. Only a GPU library's status means anything.
int enqueue(const Call *calls, int64_t count, int64_t rounds) {
    for (int64_t round = 0; round < rounds; round++)
        for (const Call *call = calls; call < calls + count; call++) {
            const int status = invoke(call);
            if (status) return status;
        }
    return 0;
}

// Seconds for repeats of one call.
double time_repeats(const Call *call, int64_t rounds) {
    const double start = now();
    for (int64_t round = 0; round < rounds; round++) invoke(call);
    return now() - start;
}

// Seconds for rounds of calls that each destroy a copy of the inputs. The clock stops while the
// copies are restored.
double time_restoring(const Call *calls, int64_t count, int64_t rounds, void *copies,
                      const void *pristine, size_t bytes) {
    double total = 0;
    for (int64_t round = 0; round < rounds; round++) {
        for (int64_t copy = 0; copy < count; copy++)
            memcpy((char *)copies + copy * bytes, pristine, bytes);
        const double start = now();
        for (const Call *call = calls; call < calls + count; call++) invoke(call);
        total += now() - start;
    }
    return total;
}
