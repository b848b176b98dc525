! No data region, so the OpenACC runtime copies both arrays up and one down around every loop.
program accumulate
    implicit none
    integer, parameter :: cells = 8192, steps = 200
    real :: x(cells), y(cells)
    integer :: i, step

    x = 1
    y = 0
    do step = 1, steps
        !$acc parallel loop copyin(x) copy(y)
        do i = 1, cells
            y(i) = y(i) + x(i)
        end do
    end do
    print '(a, i0)', 'checksum=', nint(y(cells))
end program
