// C = alpha A B + beta C as a textbook writes it, on column-major matrices, called as BLAS is.
#include <stdint.h>

#define NAIVE(name, real)                                                                \
    void name(const int64_t *m, const int64_t *n, const int64_t *k, const real *alpha,   \
              const real *a, const real *b, const real *beta, real *c) {                 \
        const int64_t rows = *m, columns = *n, depth = *k;                               \
        for (int64_t j = 0; j < columns; j++)                                            \
            for (int64_t i = 0; i < rows; i++) {                                         \
                real sum = 0;                                                            \
                for (int64_t p = 0; p < depth; p++) sum += a[i + p * rows] * b[p + j * depth]; \
                c[i + j * rows] = *alpha * sum + *beta * c[i + j * rows];                \
            }                                                                            \
    }

#ifdef __cplusplus  // g++ and icpx compile a .c file as C++
extern "C" {
#endif
NAIVE(dnaive_, double)
NAIVE(snaive_, float)
#ifdef __cplusplus
}
#endif
