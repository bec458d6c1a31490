# The hand-written programs, for the board's toolchain.
cmake_minimum_required(VERSION 3.21)
project(peers LANGUAGES C)

set(HEMIOLA_PRIORITIES 3)
set(HEMIOLA_STACK_BYTES 1024 1024)
add_subdirectory(${HEMIOLA_BOARD} board)
foreach(peer pedal timer)
    add_executable(${peer} ${peer}.c)
    target_link_libraries(${peer} PRIVATE freertos_kernel)
endforeach()
