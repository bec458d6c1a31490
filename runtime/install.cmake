# Installs the library, with files for find_package() and pkg-config.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hemiola)
write_basic_package_version_file(hemiola-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS hemiola hemiola_cpp EXPORT hemiola)
install(DIRECTORY include/hemiola TYPE INCLUDE)
install(EXPORT hemiola NAMESPACE hemiola:: FILE hemiola-config.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hemiola-config-version.cmake DESTINATION ${package_dir})

# Relative paths, so that the file holds for any prefix that is given at installation.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(hemiola.pc.in hemiola.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hemiola.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
