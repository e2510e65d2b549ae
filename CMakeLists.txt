cmake_minimum_required(VERSION 3.22)
project(lochan VERSION 0.1.0 LANGUAGES C CXX)

set(LOCHAN_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(LOCHAN_TESTS "Build the C tests" OFF)
option(LOCHAN_PYTHON "Build the Python package" OFF)
option(LOCHAN_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE LOCHAN_VERSION_TEXT="${PROJECT_VERSION}")
# No fused multiply-add: a result must not depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(LOCHAN_WERROR)
  add_compile_options(-Werror)
endif()
if(LOCHAN_SANITIZE)
  add_compile_options(-fsanitize=${LOCHAN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LOCHAN_SANITIZE})
endif()

include(cmake/dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
add_library(lochan_objects OBJECT ${sources})
target_include_directories(lochan_objects PRIVATE include src)
target_link_libraries(lochan_objects PRIVATE ${LOCHAN_DEPENDENCIES})

add_library(lochan_static STATIC $<TARGET_OBJECTS:lochan_objects>)
set_target_properties(lochan_static PROPERTIES OUTPUT_NAME lochan EXPORT_NAME static)
target_include_directories(lochan_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lochan_static INTERFACE ${LOCHAN_DEPENDENCIES} $<INSTALL_INTERFACE:stdc++>)

add_library(lochan_shared SHARED $<TARGET_OBJECTS:lochan_objects>)
set_target_properties(lochan_shared PROPERTIES OUTPUT_NAME lochan EXPORT_NAME lochan
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(lochan_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lochan_shared PRIVATE ${LOCHAN_DEPENDENCIES})
# The pool's threads outlive any call, so the library is never unloaded.
target_link_options(lochan_shared PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(lochan_command ${command_sources})
set_target_properties(lochan_command PROPERTIES OUTPUT_NAME lochan)
target_link_libraries(lochan_command PRIVATE lochan_static PkgConfig::libedit)

if(NOT SKBUILD) # A wheel holds only what python/ installs.
  file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
  foreach(source ${examples})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE lochan_static)
  endforeach()
  include(cmake/install.cmake)
endif()

if(LOCHAN_TESTS)
  enable_testing()
  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB tests CONFIGURE_DEPENDS tests/c/test_*.c)
  file(GLOB test_support CONFIGURE_DEPENDS tests/c/support/*.c)
  add_library(test_support STATIC ${test_support})
  target_include_directories(test_support PUBLIC src tests/c)
  target_link_libraries(test_support PUBLIC lochan_static PkgConfig::cmocka)
  foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

if(LOCHAN_PYTHON)
  add_subdirectory(python)
endif()
