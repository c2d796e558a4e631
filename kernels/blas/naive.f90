! The loops of naive.c, for a Fortran compiler.

subroutine dnaive(m, n, k, alpha, a, b, beta, c) bind(c, name="dnaive_")
    use, intrinsic :: iso_c_binding, only: c_double, c_int64_t
    implicit none
    integer(c_int64_t), intent(in) :: m, n, k
    real(c_double), intent(in) :: alpha, beta, a(m, k), b(k, n)
    real(c_double), intent(inout) :: c(m, n)
    real(c_double) :: total
    integer(c_int64_t) :: i, j, p

    do j = 1, n
        do i = 1, m
            total = 0
            do p = 1, k
                total = total + a(i, p) * b(p, j)
            end do
            c(i, j) = alpha * total + beta * c(i, j)
        end do
    end do
end subroutine

subroutine snaive(m, n, k, alpha, a, b, beta, c) bind(c, name="snaive_")
    use, intrinsic :: iso_c_binding, only: c_float, c_int64_t
    implicit none
    integer(c_int64_t), intent(in) :: m, n, k
    real(c_float), intent(in) :: alpha, beta, a(m, k), b(k, n)
    real(c_float), intent(inout) :: c(m, n)
    real(c_float) :: total
    integer(c_int64_t) :: i, j, p

    do j = 1, n
        do i = 1, m
            total = 0
            do p = 1, k
                total = total + a(i, p) * b(p, j)
            end do
            c(i, j) = alpha * total + beta * c(i, j)
        end do
    end do
end subroutine
