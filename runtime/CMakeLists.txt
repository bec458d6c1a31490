cmake_minimum_required(VERSION 3.21)
project(hemiola VERSION 0.1.0 LANGUAGES C)

option(HEMIOLA_TESTS "Build the runtime's tests" OFF)

include(GNUInstallDirs)

# A board's toolchain file sets HEMIOLA_BOARD. A firmware's own build has the kernel's target.
if(HEMIOLA_BOARD)
    add_subdirectory(${HEMIOLA_BOARD} board)
endif()

# HEMIOLA_PORT names a folder of port/. It may be left out where the build shows its system.
if(NOT HEMIOLA_PORT AND TARGET freertos_kernel)
    set(HEMIOLA_PORT freertos)
elseif(NOT HEMIOLA_PORT AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    set(HEMIOLA_PORT linux)
endif()
set(port ${CMAKE_CURRENT_SOURCE_DIR}/port/${HEMIOLA_PORT})
# A glob would take a folder such as `[2026] ecu` for a pattern.
string(REGEX REPLACE "([][*?])" "[\\1]" literal_ports "${CMAKE_CURRENT_SOURCE_DIR}/port")
if(NOT EXISTS ${port}/port.cmake)
    file(GLOB ports RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/port "${literal_ports}/*/port.cmake")
    string(REPLACE "/port.cmake" "" ports "${ports}")
    list(JOIN ports ", " ports)
    message(FATAL_ERROR "HEMIOLA_PORT is `${HEMIOLA_PORT}`. Set it to one of: ${ports}")
endif()

# A port's measure.c serves the marks, so it is linked with them.
set(measuring ${port}/measure.c)
file(GLOB port_sources CONFIGURE_DEPENDS "${literal_ports}/*.c" "${literal_ports}/${HEMIOLA_PORT}/*.c")
list(REMOVE_ITEM port_sources ${measuring})

add_library(hemiola ${port_sources} ${measuring})
add_library(hemiola::hemiola ALIAS hemiola)
# CMake refuses a feature of C in a folder that has only C++.
target_compile_features(hemiola PUBLIC $<$<BOOL:$<C_COMPILER_ID>>:c_std_11>)
set_target_properties(hemiola PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF HEMIOLA_PORT ${HEMIOLA_PORT})
target_include_directories(hemiola PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${port}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The same for C++. It is a target of its own, because a project in C alone cannot ask for C++17.
add_library(hemiola_cpp INTERFACE)
add_library(hemiola::cpp ALIAS hemiola_cpp)
set_target_properties(hemiola_cpp PROPERTIES EXPORT_NAME cpp)
target_compile_features(hemiola_cpp INTERFACE cxx_std_17)
target_link_libraries(hemiola_cpp INTERFACE hemiola)

# `hemiola` has everything. Each folder is also a library of its own, with the same settings, which
# is built only for a program that links to it. Sources are named, so that a stray file is left out.
#
#   USES     the library below it
#   WITHOUT  TRACE or RIG: the first of the executive's hooks that it compiles to nothing
#   AGAIN    libraries whose sources it compiles for itself, because it has more hooks than they do
function(hemiola_part name)
    cmake_parse_arguments(PARSE_ARGV 1 part "" "USES;WITHOUT" "AGAIN;SOURCES")
    list(TRANSFORM part_AGAIN REPLACE ".+" "$<TARGET_PROPERTY:hemiola_\\0,SOURCES>")
    add_library(hemiola_${name} STATIC EXCLUDE_FROM_ALL ${part_AGAIN})
    foreach(source IN LISTS part_SOURCES)
        cmake_path(ABSOLUTE_PATH source)
        target_sources(hemiola_${name} PRIVATE "${source}")
    endforeach()
    add_library(hemiola::${name} ALIAS hemiola_${name})
    set_target_properties(hemiola_${name} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
    target_compile_definitions(hemiola_${name} PRIVATE $<TARGET_PROPERTY:hemiola,COMPILE_DEFINITIONS>)
    target_compile_options(hemiola_${name} PRIVATE $<TARGET_PROPERTY:hemiola,COMPILE_OPTIONS>)
    target_include_directories(hemiola_${name} PUBLIC $<TARGET_PROPERTY:hemiola,INCLUDE_DIRECTORIES>)
    if(part_WITHOUT)
        target_compile_definitions(hemiola_${name} PUBLIC HM_NO_${part_WITHOUT})
    endif()
    if(part_WITHOUT OR part_AGAIN)
        # Each has an executive of its own, so CMake must refuse a program that links to two.
        set_target_properties(hemiola_${name} PROPERTIES
            COMPATIBLE_INTERFACE_STRING HEMIOLA_EXECUTIVE INTERFACE_HEMIOLA_EXECUTIVE ${name})
    endif()
    if(part_USES)
        target_link_libraries(hemiola_${name} PUBLIC hemiola_${part_USES})
        target_sources(hemiola PRIVATE ${part_SOURCES})
    endif()
endfunction()

hemiola_part(port SOURCES ${port_sources})
foreach(part sync pool executive trace program rig)
    add_subdirectory(${part})
endforeach()
target_sources(hemiola_trace PRIVATE ${measuring})

if(HEMIOLA_TESTS)
    enable_testing()
endif()
include(${port}/port.cmake)
