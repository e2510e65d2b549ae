# The command, both libraries, the headers, and the files that pkg-config and CMake find them by.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lochan)
install(TARGETS lochan_command)
install(FILES docs/lochan.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY include/lochan TYPE INCLUDE)
foreach(kind shared static)
  install(TARGETS lochan_${kind} EXPORT lochan-${kind}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT lochan-${kind} NAMESPACE lochan:: DESTINATION ${package_dir})
endforeach()

list(JOIN LOCHAN_MODULES " " required_modules)
# Linked by name, or `pkg-config --static` would ask for every library that libcurl was built with.
string(REPLACE " libcurl" "" private_modules "${required_modules}")
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/lochan.pc.in lochan.pc @ONLY)
configure_file(cmake/lochan-config.cmake.in lochan-config.cmake @ONLY)
write_basic_package_version_file(lochan-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lochan.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/lochan-config.cmake
              ${PROJECT_BINARY_DIR}/lochan-config-version.cmake DESTINATION ${package_dir})
