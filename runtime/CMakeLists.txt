cmake_minimum_required(VERSION 3.21)
project(hemiola VERSION 0.1.0 LANGUAGES C)

option(HEMIOLA_TESTS "Build the runtime's tests" OFF)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A board's toolchain file sets HEMIOLA_BOARD. A firmware's own build has the kernel's target.
if(HEMIOLA_BOARD)
    add_subdirectory(${HEMIOLA_BOARD} board)
endif()
if(TARGET freertos_kernel)
    set(HEMIOLA_PORT freertos)
elseif(CMAKE_SYSTEM_NAME STREQUAL Generic)
    message(FATAL_ERROR "Define the target freertos_kernel before adding Hemiola, or set HEMIOLA_BOARD")
else()
    set(HEMIOLA_PORT linux)
endif()

file(GLOB port_sources CONFIGURE_DEPENDS port/${HEMIOLA_PORT}/*.c)

add_library(hemiola ${port_sources})
add_library(hemiola::hemiola ALIAS hemiola)
target_compile_features(hemiola PUBLIC c_std_11)
set_target_properties(hemiola PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
target_include_directories(hemiola PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# `hemiola` has everything. Each folder is also a library of its own, with the same settings, which
# is built only for a program that links to it. Sources are named, so that a stray file is left out.
function(hemiola_part name)
    cmake_parse_arguments(PARSE_ARGV 1 part "" USES SOURCES)
    add_library(hemiola_${name} STATIC EXCLUDE_FROM_ALL ${part_SOURCES})
    add_library(hemiola::${name} ALIAS hemiola_${name})
    set_target_properties(hemiola_${name} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
    target_compile_definitions(hemiola_${name} PRIVATE $<TARGET_PROPERTY:hemiola,COMPILE_DEFINITIONS>)
    target_compile_options(hemiola_${name} PRIVATE $<TARGET_PROPERTY:hemiola,COMPILE_OPTIONS>)
    target_include_directories(hemiola_${name} PUBLIC $<TARGET_PROPERTY:hemiola,INCLUDE_DIRECTORIES>)
    if(part_USES)
        target_link_libraries(hemiola_${name} PUBLIC hemiola_${part_USES})
        target_sources(hemiola PRIVATE ${part_SOURCES})
    endif()
endfunction()

hemiola_part(port SOURCES ${port_sources})
foreach(part sync pool executive trace program rig)
    add_subdirectory(${part})
endforeach()

if(HEMIOLA_PORT STREQUAL freertos)
    target_include_directories(hemiola PUBLIC port/freertos/include)
    target_compile_definitions(hemiola PRIVATE HM_HELPER_STACK=1024U)
    target_link_libraries(hemiola PUBLIC freertos_kernel)
    target_link_libraries(hemiola_port PUBLIC freertos_kernel)
    # The kernel calls the port's hooks. In its own build, all its parts link to freertos_config.
    if(TARGET freertos_config)
        target_include_directories(freertos_config INTERFACE port/freertos/include)
    endif()
    target_include_directories(freertos_kernel PUBLIC port/freertos/include)
    target_link_libraries(freertos_kernel INTERFACE hemiola)
    set_target_properties(hemiola PROPERTIES LINK_INTERFACE_MULTIPLICITY 3)
    if(HEMIOLA_TESTS)
        enable_testing()
        add_subdirectory(tests/freertos)
    endif()
    # The library holds for one configuration of the kernel, so it is not installed.
    return()
endif()

find_package(Threads REQUIRED)
set_source_files_properties(${port_sources} PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)
target_link_libraries(hemiola PRIVATE ${CMAKE_THREAD_LIBS_INIT})
target_link_libraries(hemiola_port PRIVATE ${CMAKE_THREAD_LIBS_INIT})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hemiola)
write_basic_package_version_file(hemiola-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS hemiola EXPORT hemiola)
install(DIRECTORY include/hemiola TYPE INCLUDE)
install(EXPORT hemiola NAMESPACE hemiola:: FILE hemiola-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hemiola-config-version.cmake DESTINATION ${package_dir})

# Relative paths, so that the file holds for any prefix that is given at installation.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(hemiola.pc.in hemiola.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hemiola.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(HEMIOLA_TESTS)
    enable_language(CXX)
    enable_testing()
    add_subdirectory(tests)
endif()
