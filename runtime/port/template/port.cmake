# What the port needs of the build. runtime/CMakeLists.txt includes this once it has made the
# targets `hemiola` and `hemiola_port`, of every .c file here, with include/ on their path.
#
# Link both to the system's library, and stop with a message if that is missing:
#
#   target_link_libraries(hemiola PUBLIC the_kernel)
#   target_link_libraries(hemiola_port PUBLIC the_kernel)
#
# Definitions and options that `hemiola` is given hold for each of the runtime's libraries.
# If the library holds for any program on the system, include(install.cmake).
# If HEMIOLA_TESTS is on, add the tests that the system can run, as tests/freertos/ does.
