cmake_minimum_required(VERSION 3.21)
project(hemiola_pool LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_subdirectory(../../runtime runtime EXCLUDE_FROM_ALL)
include(../../examples/thermal/tile.cmake)
find_package(OpenMP REQUIRED)
find_package(TBB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pool ${sources} ../harness/harness.cpp)
target_compile_options(pool PRIVATE -Wall -Wextra)
target_link_libraries(pool PRIVATE tile OpenMP::OpenMP_CXX TBB::tbb pthreadpool openblas)
