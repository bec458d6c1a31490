# The suites that need no processes, on the board's emulator.
set(warnings -Wall -Wextra -Wpedantic -Wconversion -Werror)
target_compile_options(hemiola PRIVATE ${warnings})
target_compile_options(hemiola_board PRIVATE ${warnings})
add_compile_options(${warnings})

add_library(harness STATIC ../harness.c)
target_link_libraries(harness PUBLIC hemiola hemiola_main_task)

include(../suite.cmake)
foreach(suite port ceiling msrp mpcp nesting mutex broadcast startup pool_order jobs)
    add_suite(${suite})
endforeach()
add_suite(freertos/kernel)
add_suite(kinds)
add_suite(sections)
add_suite(freertos/handlers)
add_suite(freertos/board)

add_subdirectory(../../../profiler profiler EXCLUDE_FROM_ALL)
