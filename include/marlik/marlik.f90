! libmarlik_results from Fortran 2008: opens a job's results file and predicts. marlik/results.h has
! the contract. Compiled modules differ between compilers, so compile this file with your program.
!
! Inputs count from 1 here. Without `status`, a failure prints its message and stops the program.
! So does a mistake in the program itself, such as an array of the wrong shape.
module marlik
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit
    implicit none
    private
    public :: marlik_message

    integer, parameter, public :: marlik_ok = 0, marlik_failed = 1, marlik_bad_input = 2

    ! NaN stands for an answer that does not exist.
    type, bind(c), public :: marlik_prediction
        real(c_double) :: mean, sd
        real(c_double) :: sd_model      ! sd without the noise
        real(c_double) :: lower, upper  ! of the central 95%
        real(c_double) :: extrapolated  ! 1 outside the training range, and otherwise 0
        real(c_double) :: median
        real(c_double) :: log_density   ! of the row's target
    end type

    ! Copies share one open file, so close only one of them.
    type, public :: marlik_results
        type(c_ptr), private :: handle = c_null_ptr
    contains
        procedure :: open => open_results
        procedure :: close => close_results
        procedure :: n_inputs, input_name, value_of, predict
    end type

    type, bind(c) :: c_input
        type(c_ptr) :: name
        integer(c_int) :: kind, n_levels
        type(c_ptr) :: levels
        real(c_double) :: min, max
        logical(c_bool) :: needed
    end type

    type, bind(c) :: c_columns
        integer(c_int) :: n_inputs
        type(c_ptr) :: inputs, target, weights, group
    end type

    interface
        type(c_ptr) function c_message() bind(c, name="marlik_results_message")
            import
        end function

        integer(c_int) function c_open(path, model, handle) bind(c, name="marlik_results_open")
            import
            character(kind=c_char), intent(in) :: path(*), model(*)
            type(c_ptr), intent(out) :: handle
        end function

        subroutine c_close(handle) bind(c, name="marlik_results_close")
            import
            type(c_ptr), value :: handle
        end subroutine

        type(c_ptr) function c_columns_of(handle) bind(c, name="marlik_results_columns")
            import
            type(c_ptr), value :: handle
        end function

        integer(c_int) function c_value(handle, input, text, number) &
                bind(c, name="marlik_results_value")
            import
            type(c_ptr), value :: handle
            integer(c_int), value :: input
            character(kind=c_char), intent(in) :: text(*)
            real(c_double), intent(out) :: number
        end function

        integer(c_int) function c_predict(handle, x, ld, n_rows, groups, t, weights, predictions) &
                bind(c, name="marlik_results_predict_groups")
            import
            type(c_ptr), value :: handle, groups, t, weights
            real(c_double), intent(in) :: x(*)
            integer(c_int64_t), value :: ld, n_rows
            type(marlik_prediction), intent(out) :: predictions(*)
        end function

        integer(c_size_t) function c_length(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    function from_c(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(address, letters, [c_length(address)])
        text = transfer(letters, repeat(" ", size(letters)))
    end function

    ! Why this thread's last call with a `status` failed.
    function marlik_message() result(text)
        character(:), allocatable :: text
        text = from_c(c_message())
    end function

    subroutine give_up(message)
        character(*), intent(in) :: message
        write (error_unit, "(2a)") "marlik: ", message
        flush (error_unit)
        error stop 2
    end subroutine

    subroutine pass_on(outcome, status)
        integer(c_int), intent(in) :: outcome
        integer, intent(out), optional :: status
        if (present(status)) then
            status = outcome
        else if (outcome /= marlik_ok) then
            call give_up(marlik_message())
        end if
    end subroutine

    ! `model` is "average", the default, or "best" or a label.
    subroutine open_results(self, path, model, status)
        class(marlik_results), intent(inout) :: self
        character(*), intent(in) :: path
        character(*), intent(in), optional :: model
        integer, intent(out), optional :: status
        character(:), allocatable :: choice
        choice = "average"
        if (present(model)) choice = trim(model)
        call self%close()
        call pass_on(c_open(trim(path) // c_null_char, choice // c_null_char, self%handle), status)
    end subroutine

    subroutine close_results(self)
        class(marlik_results), intent(inout) :: self
        call c_close(self%handle)
        self%handle = c_null_ptr
    end subroutine

    function columns_of(self) result(columns)
        class(marlik_results), intent(in) :: self
        type(c_columns), pointer :: columns
        if (.not. c_associated(self%handle)) call give_up("the results are not open")
        call c_f_pointer(c_columns_of(self%handle), columns)
    end function

    integer function n_inputs(self)
        class(marlik_results), intent(in) :: self
        type(c_columns), pointer :: columns
        columns => columns_of(self)
        n_inputs = columns%n_inputs
    end function

    function input_name(self, input) result(name)
        class(marlik_results), intent(in) :: self
        integer, intent(in) :: input
        character(:), allocatable :: name
        type(c_columns), pointer :: columns
        type(c_input), pointer :: inputs(:)
        columns => columns_of(self)
        if (input < 1 .or. input > columns%n_inputs) call give_up("input is not 1 to n_inputs()")
        call c_f_pointer(columns%inputs, inputs, [columns%n_inputs])
        name = from_c(inputs(input)%name)
    end function

    ! The number that stands in `x` for a level or a date, such as "south" or "2024-12-31". Input
    ! n_inputs() + 1 is the job's group, if that is no input.
    real(c_double) function value_of(self, input, text, status)
        class(marlik_results), intent(in) :: self
        integer, intent(in) :: input
        character(*), intent(in) :: text
        integer, intent(out), optional :: status
        call pass_on(c_value(self%handle, int(input - 1, c_int), &
                             trim(adjustl(text)) // c_null_char, value_of), status)
    end function

    ! x(n, d) is input d of row n, and NaN if it is missing. The optional columns are the target,
    ! the weights or stated errors, and the values of a group that is no input.
    subroutine predict(self, x, predictions, t, weights, groups, status)
        class(marlik_results), intent(in) :: self
        real(c_double), intent(in) :: x(:, :)
        type(marlik_prediction), intent(out) :: predictions(:)
        real(c_double), intent(in), optional :: t(:), weights(:), groups(:)
        integer, intent(out), optional :: status
        real(c_double), allocatable, target :: own_t(:), own_weights(:), own_groups(:)
        type(c_ptr) :: at_t, at_weights, at_groups
        integer(c_int64_t) :: n_rows
        n_rows = size(x, 1, kind=c_int64_t)
        if (size(x, 2) /= self%n_inputs()) call give_up("x needs a column for each input")
        if (size(predictions, kind=c_int64_t) /= n_rows) &
            call give_up("predictions needs an element for each row of x")
        call pass_on(int(marlik_ok, c_int), status)
        if (n_rows == 0) return
        call copy_column(t, n_rows, own_t, at_t)
        call copy_column(weights, n_rows, own_weights, at_weights)
        call copy_column(groups, n_rows, own_groups, at_groups)
        call pass_on(c_predict(self%handle, x, n_rows, n_rows, at_groups, at_t, at_weights, &
                               predictions), status)
    end subroutine

    ! C needs a column in one piece, or NULL for one that is absent.
    subroutine copy_column(column, n_rows, copy, address)
        real(c_double), intent(in), optional :: column(:)
        integer(c_int64_t), intent(in) :: n_rows
        real(c_double), allocatable, target, intent(out) :: copy(:)
        type(c_ptr), intent(out) :: address
        address = c_null_ptr
        if (.not. present(column)) return
        if (size(column, kind=c_int64_t) /= n_rows) &
            call give_up("t, weights and groups need an element for each row of x")
        copy = column
        address = c_loc(copy)
    end subroutine

end module
