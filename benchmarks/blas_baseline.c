// A stand-alone program, linked to one BLAS in the usual way. For each line on stdin it prints the
// seconds of one call. Usage: blas_baseline dgemm|daxpy N
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *, size_t, size_t);
void daxpy_(const int *, const double *, const double *, const int *, double *, const int *);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double *random_numbers(size_t count) {
    double *numbers = aligned_alloc(4096, (count * sizeof(double) + 4095) / 4096 * 4096);
    for (size_t i = 0; i < count; i++) numbers[i] = 2 * drand48() - 1;
    return numbers;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const int is_gemm = !strcmp(argv[1], "dgemm"), n = atoi(argv[2]), one = 1;
    const size_t count = is_gemm ? (size_t)n * n : (size_t)n;
    const double alpha = 1.5, beta = 0.5;
    double *a = random_numbers(count), *b = random_numbers(count), *c = random_numbers(count);
    long calls = 1;
    for (char line[8]; fgets(line, sizeof line, stdin);) {
        double seconds;
        // Short batches run twice, since the process has been asleep.
        for (int pass = calls > 1 ? 0 : 1; pass < 2; pass++) {
            const double start = now();
            if (is_gemm)
                for (long i = 0; i < calls; i++)
                    dgemm_("N", "N", &n, &n, &n, &alpha, a, &n, b, &n, &beta, c, &n, 1, 1);
            else
                for (long i = 0; i < calls; i++) daxpy_(&n, &alpha, a, &one, c, &one);
            seconds = (now() - start) / calls;
        }
        calls = 1 + (long)(1e-3 / seconds);
        printf("%.6e\n", seconds);
        fflush(stdout);
    }
}
