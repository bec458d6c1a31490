# Each `CASE(name)` in the file becomes the test `suite.name`, and each `IN_BOTH_MODES(name)` two.
# The file is in this folder, or in the `tests` folder of the part that it tests.
function(add_suite suite)
    set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
    file(GLOB source ${root}/tests/${suite}.c ${root}/tests/${suite}.cpp
        ${root}/*/tests/${suite}.c ${root}/sync/*/tests/${suite}.c)
    get_filename_component(suite ${suite} NAME)
    add_executable(test_${suite} ${source} ${ARGN})
    target_link_libraries(test_${suite} PRIVATE harness)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} cases REGEX "^CASE\\(")
    list(TRANSFORM cases REPLACE "^CASE\\(([a-z_]+)\\).*" "\\1")
    file(STRINGS ${source} twice REGEX "^IN_BOTH_MODES\\(")
    list(TRANSFORM twice REPLACE "^IN_BOTH_MODES\\(([a-z_]+)\\).*" "\\1;\\1_by_claims")
    foreach(case IN LISTS cases twice)
        add_test(NAME ${suite}.${case} COMMAND test_${suite} ${case})
        set_tests_properties(${suite}.${case} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120 RUN_SERIAL ON)
    endforeach()
endfunction()
