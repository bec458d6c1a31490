cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES C CXX)

find_package(hemiola 0.1 REQUIRED)
add_executable(user user.c)
target_link_libraries(user PRIVATE hemiola::hemiola)

add_executable(user_cpp user.cpp)
target_link_libraries(user_cpp PRIVATE hemiola::cpp)
