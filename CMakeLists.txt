# The C runtime and its C++ headers, for FetchContent and add_subdirectory(). Cargo builds the command.
cmake_minimum_required(VERSION 3.21)
project(hemiola_root LANGUAGES C)
add_subdirectory(runtime)
