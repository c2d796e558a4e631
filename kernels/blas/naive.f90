! The loops of naive.c, for a Fortran compiler.

subroutine dnaive(m, n, k, alpha, a, b, beta, c) bind(c, name="dnaive_")
    use, intrinsic :: iso_c_binding, only: c_int64_t, wp => c_double
    include "naive_body.f90"
end subroutine

subroutine snaive(m, n, k, alpha, a, b, beta, c) bind(c, name="snaive_")
    use, intrinsic :: iso_c_binding, only: c_int64_t, wp => c_float
    include "naive_body.f90"
end subroutine
