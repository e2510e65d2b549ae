# The extension module. A plain build leaves an importable package in BUILD/python/lochan; a wheel's
# build installs the module and the command, and scikit-build-core adds the Python files.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(lochan_python MODULE ${native_sources})
target_compile_definitions(lochan_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(lochan_python PRIVATE lochan_static Python::Module)
# The module keeps its copy of the library to itself, should a process hold another.
target_link_options(lochan_python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${CMAKE_CURRENT_BINARY_DIR}/lochan)
set_target_properties(lochan_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                                               LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS lochan_python DESTINATION lochan COMPONENT python)
  install(TARGETS lochan_command DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  file(GLOB entries CONFIGURE_DEPENDS lochan/*)
  list(FILTER entries EXCLUDE REGEX "__pycache__$")
  file(MAKE_DIRECTORY ${package})
  foreach(entry ${entries})
    get_filename_component(name ${entry} NAME)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
