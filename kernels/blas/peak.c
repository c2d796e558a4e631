// The CPU's peak: independent multiply-adds on the widest vectors, with no loads or stores.
// Built once for each REAL.
#include <time.h>

// Enough chains to fill every pipe (latency times pipes), and few enough to stay in registers.
#if defined(__AVX512F__)
enum { BYTES = 64, CHAINS = 24 };
#elif defined(__AVX__)
enum { BYTES = 32, CHAINS = 12 };
#elif defined(__x86_64__)
enum { BYTES = 16, CHAINS = 12 };
#else
enum { BYTES = 16, CHAINS = 24 };
#endif
enum { STEPS = 8192 };  // between two looks at the clock

typedef REAL Vector __attribute__((vector_size(BYTES)));

#define EACH_CHAIN _Pragma("GCC unroll 24") for (int chain = 0; chain < CHAINS; chain++)

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void burst(volatile Vector *kept) {
    static volatile REAL hidden = (REAL)-1e-4;  // so that the compiler can fold nothing
    const Vector factor = (Vector){0} + hidden;
    Vector sums[CHAINS];
    EACH_CHAIN sums[chain] = kept[chain];
    for (int step = 0; step < STEPS; step++) EACH_CHAIN sums[chain] += sums[chain] * factor;
    EACH_CHAIN kept[chain] = sums[chain] + (REAL)1;  // never decays to a denormal
}

// The operations done between two times that all threads share. Work before `start` warms up.
double operations_between(double start, double stop) {
    volatile Vector kept[CHAINS];
    EACH_CHAIN kept[chain] = (Vector){0} + (REAL)(chain + 1);
    double bursts = 0;
    for (double began = now(), ended; began < stop; began = ended) {
        burst(kept);
        ended = now();
        const double inside = (ended < stop ? ended : stop) - (began > start ? began : start);
        if (inside > 0) bursts += inside / (ended - began);
    }
    return bursts * 2 * STEPS * CHAINS * (BYTES / sizeof(REAL));
}
