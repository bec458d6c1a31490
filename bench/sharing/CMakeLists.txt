cmake_minimum_required(VERSION 3.21)
project(hemiola_sharing LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_subdirectory(../../runtime runtime EXCLUDE_FROM_ALL)
find_package(Threads REQUIRED)
find_package(iceoryx_hoofs REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_executable(sharing ${sources} ../harness/harness.cpp)
target_compile_options(sharing PRIVATE -Wall -Wextra)
# So that ck_ring is inlined as the other peers are. Of ours, only sized.h is.
set_target_properties(sharing PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
target_link_libraries(sharing PRIVATE hemiola Threads::Threads iceoryx_hoofs::iceoryx_hoofs rt)
