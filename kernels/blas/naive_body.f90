! Included by naive.f90, once for each working precision wp.
implicit none
integer(c_int64_t), intent(in) :: m, n, k
real(wp), intent(in) :: alpha, beta, a(m, k), b(k, n)
real(wp), intent(inout) :: c(m, n)
real(wp) :: total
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
