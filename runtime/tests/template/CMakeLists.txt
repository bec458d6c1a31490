# Links every object of the runtime and of the profiler to the template port, so that whatever they
# need of a system and the template lacks is an undefined symbol.
cmake_minimum_required(VERSION 3.21)
project(template_port LANGUAGES C)

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wmissing-prototypes -Werror)
set(HEMIOLA_PORT template)
add_subdirectory(../.. runtime)
add_subdirectory(../../../profiler profiler)

add_executable(whole whole.c)
target_link_libraries(whole PRIVATE -Wl,--whole-archive hemiola_profiler hemiola -Wl,--no-whole-archive)
