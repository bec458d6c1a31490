# The model checker. It needs GCC on a little-endian machine, and stands apart from the library's
# build because it compiles the same sources in its own way.
cmake_minimum_required(VERSION 3.21)
project(hemiola_verify LANGUAGES C)
enable_testing()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
include_directories(../include)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O2 -g -fno-pie -Wall -Wextra -Wpedantic -Wconversion -Werror)
add_link_options(-no-pie)
set(instrumented -fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -Wno-tsan
    -include ${CMAKE_CURRENT_SOURCE_DIR}/checker/prelude.h)

file(GLOB checker_sources CONFIGURE_DEPENDS checker/*.c)
add_library(checker OBJECT scenario.c ${checker_sources})

file(GLOB core_sources CONFIGURE_DEPENDS ../sync/*.c ../sync/locks/*.c ../sync/channel/*.c
    ../sync/queue/*.c ../pool/*.c)
add_library(core STATIC ${core_sources})
target_compile_options(core PRIVATE ${instrumented})

# A line `/* Weakens: WORD... */` in a scenario file names the sources whose orders it must need.
file(GLOB scenario_files CONFIGURE_DEPENDS ../*/scenarios/*.c ../sync/*/scenarios/*.c)
foreach(file IN LISTS scenario_files)
    get_filename_component(name ${file} NAME_WE)
    add_executable(${name} ${file})
    target_compile_options(${name} PRIVATE ${instrumented})
    target_link_libraries(${name} PRIVATE checker core)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(STRINGS ${file} subjects REGEX "^/\\* Weakens: ")
    string(REGEX REPLACE "^/\\* Weakens: (.*) \\*/$" "\\1" subjects "${subjects}")
    separate_arguments(subjects)
    add_test(NAME ${name} COMMAND ${name} ${subjects})
endforeach()
