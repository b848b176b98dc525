module solver
    use iso_c_binding
    interface
        integer(c_int) function cuda_memcpy(to, from, size_bytes, kind) bind(c, name="cudaMemcpy")
            import
            real :: to(*), from(*)
            integer(c_size_t), value :: size_bytes
            integer(c_int), value :: kind
        end function
    end interface
    integer :: status
contains
    subroutine step(field)
        real :: field(8)
        status = cuda_memcpy(field, field, 32_c_size_t, 1) ! upload
    end subroutine
end module

program main
    use solver
    real :: field(8) = 0
    call step(field) ! caller
end program
