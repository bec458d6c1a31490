set(warnings -Wall -Wextra -Wpedantic -Wconversion -Werror)
# GCC warns that its thread sanitizer ignores fences. The data that ours order is atomic.
target_compile_options(hemiola PRIVATE ${warnings} $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
add_compile_options(${warnings})
add_compile_definitions(_GNU_SOURCE)

add_library(harness STATIC harness.c)
target_link_libraries(harness PUBLIC hemiola)

include(suite.cmake)

foreach(suite port ceiling msrp mpcp channel atomic ring executive watchdog synthetic)
    add_suite(${suite})
endforeach()
foreach(suite actor nesting mutex broadcast barrier channel_named flow)
    add_suite(${suite})
endforeach()
foreach(suite region queue queue_waiting queue_named queue_kills transfer)
    add_suite(${suite})
endforeach()
add_suite(jobs)
foreach(suite kinds arrivals communication sections)
    add_suite(${suite})
endforeach()
add_suite(marks)
add_suite(measure)
add_suite(interrupt_threads)
add_suite(startup)
foreach(suite pool pool_order pool_quiet team thermal)
    add_suite(${suite})
endforeach()
include(../../examples/thermal/tile.cmake)
target_link_libraries(test_thermal PRIVATE tile)
file(GLOB profiler_sources CONFIGURE_DEPENDS ../../profiler/*.c ../../profiler/port/linux.c)
add_suite(profiler ${profiler_sources})
target_link_options(test_profiler PRIVATE -Wl,--wrap=hm_now)

# Each part links without those above it.
foreach(part executive trace)
    add_executable(alone_${part} ../executive/tests/alone.c)
    target_link_libraries(alone_${part} PRIVATE hemiola::${part})
    add_test(NAME alone.${part} COMMAND alone_${part})
    set_tests_properties(alone.${part} PROPERTIES TIMEOUT 120 RUN_SERIAL ON)
endforeach()
file(CONFIGURE OUTPUT nothing.c CONTENT "int main(void) { return 0; }\n")
foreach(part sync pool program rig)
    add_executable(whole_${part} nothing.c $<TARGET_OBJECTS:hemiola_${part}>)
    target_link_libraries(whole_${part} PRIVATE hemiola::${part})
endforeach()

# The model checker's scenarios, repeated on real threads.
file(GLOB scenario_files CONFIGURE_DEPENDS ../*/scenarios/*.c ../sync/*/scenarios/*.c)
foreach(file IN LISTS scenario_files)
    get_filename_component(name ${file} NAME_WE)
    add_executable(stress_${name} ${file} ../verify/scenario.c ../verify/stress.c)
    target_compile_options(stress_${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
    target_link_libraries(stress_${name} PRIVATE hemiola)
    add_test(NAME stress.${name} COMMAND stress_${name})
    set_tests_properties(stress.${name} PROPERTIES TIMEOUT 120 RUN_SERIAL ON)
endforeach()

# Each public header compiles alone, as C11 and as C++17.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ../include/hemiola/*.h)
foreach(header IN LISTS headers)
    foreach(extension c cpp)
        file(CONFIGURE OUTPUT ${header}.${extension} CONTENT "#include <${header}>\n")
        list(APPEND alone ${CMAKE_CURRENT_BINARY_DIR}/${header}.${extension})
    endforeach()
endforeach()
add_library(headers OBJECT ${alone})
target_link_libraries(headers PRIVATE hemiola)
set_target_properties(headers PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF CXX_STANDARD 17 CXX_EXTENSIONS OFF)

add_test(NAME installed COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/installed/check
    ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/prefix ${CMAKE_INSTALL_LIBDIR})

add_test(NAME template_port COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/template ${CMAKE_CURRENT_BINARY_DIR}/template
    --build-generator ${CMAKE_GENERATOR} --build-noclean --test-command whole)
