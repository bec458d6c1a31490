# The library holds for one configuration of the kernel, so it is not installed.
if(NOT TARGET freertos_kernel)
    message(FATAL_ERROR "Hemiola's port is `freertos`, which needs a board: set HEMIOLA_BOARD, or define "
        "the target freertos_kernel before adding Hemiola. For QEMU, configure a new build folder with "
        "--toolchain ${CMAKE_CURRENT_SOURCE_DIR}/boards/an521/toolchain.cmake")
endif()

target_link_libraries(hemiola PUBLIC freertos_kernel)
target_link_libraries(hemiola_port PUBLIC freertos_kernel)

# The kernel calls the port's hooks. In its own build, all its parts link to freertos_config.
if(TARGET freertos_config)
    target_include_directories(freertos_config INTERFACE ${port}/include)
endif()
# A vendor's kernel may be an INTERFACE library, whose sources each program compiles for itself.
get_target_property(kernel_type freertos_kernel TYPE)
get_target_property(kernel_is_imported freertos_kernel IMPORTED)
if(kernel_type STREQUAL INTERFACE_LIBRARY OR kernel_is_imported)
    target_include_directories(freertos_kernel INTERFACE ${port}/include ${CMAKE_CURRENT_SOURCE_DIR}/include)
else()
    target_include_directories(freertos_kernel PUBLIC ${port}/include include)
    target_link_libraries(freertos_kernel INTERFACE hemiola_port)
endif()
set_target_properties(hemiola_port PROPERTIES LINK_INTERFACE_MULTIPLICITY 3)

if(HEMIOLA_TESTS)
    add_subdirectory(tests/freertos)
endif()
