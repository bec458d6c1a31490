cmake_minimum_required(VERSION 3.21)
project(hemiola_trace LANGUAGES C)

add_subdirectory(../../runtime runtime EXCLUDE_FROM_ALL)
add_executable(trace trace.c)
target_compile_options(trace PRIVATE -Wall -Wextra)
target_link_libraries(trace PRIVATE hemiola)

find_package(Threads REQUIRED)
add_executable(watched watched.c)
target_compile_definitions(watched PRIVATE _GNU_SOURCE)
target_compile_options(watched PRIVATE -Wall -Wextra)
target_link_libraries(watched PRIVATE Threads::Threads)
