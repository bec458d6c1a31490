if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android)$")
    message(FATAL_ERROR "Hemiola's port is `linux`, and this build is for ${CMAKE_SYSTEM_NAME}")
endif()

find_package(Threads REQUIRED)
target_compile_definitions(hemiola PRIVATE _GNU_SOURCE)
target_link_libraries(hemiola PRIVATE ${CMAKE_THREAD_LIBS_INIT})
target_link_libraries(hemiola_port PRIVATE ${CMAKE_THREAD_LIBS_INIT})
# So that it can be linked into a shared library, such as a plug-in.
set_target_properties(hemiola PROPERTIES POSITION_INDEPENDENT_CODE ON)
include(install.cmake)

if(HEMIOLA_TESTS)
    enable_language(CXX)
    add_subdirectory(tests)
endif()
