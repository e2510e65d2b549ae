# Finds the system libraries, and names every missing one with the command that installs it.
find_package(PkgConfig)
if(NOT PkgConfig_FOUND)
  message(FATAL_ERROR "Lochan needs pkg-config. Install it with:\n  sudo apt-get install pkg-config")
endif()
find_package(Threads REQUIRED)

# pkg-config module, and its Debian package.
set(libraries
    libzstd:libzstd-dev
    snappy:libsnappy-dev
    liblz4:liblz4-dev
    libdeflate:libdeflate-dev
    zlib:zlib1g-dev
    libbrotlidec:libbrotli-dev
    libxxhash:libxxhash-dev
    json-c:libjson-c-dev
    sqlite3:libsqlite3-dev
    yaml-0.1:libyaml-dev
    libcurl:libcurl4-openssl-dev
    expat:libexpat1-dev
    libedit:libedit-dev)

set(LOCHAN_DEPENDENCIES Threads::Threads m)
foreach(library ${libraries})
  string(REPLACE ":" ";" library ${library})
  list(GET library 0 module)
  list(GET library 1 package)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  if(NOT ${module}_FOUND)
    string(APPEND missing_modules " ${module}")
    string(APPEND missing_packages " ${package}")
  elseif(NOT module STREQUAL libedit) # Only the shell edits lines.
    list(APPEND LOCHAN_DEPENDENCIES PkgConfig::${module})
    list(APPEND LOCHAN_MODULES ${module})
  endif()
endforeach()
if(missing_modules)
  message(FATAL_ERROR "Lochan needs these system libraries:${missing_modules}\n"
                      "On Debian or Ubuntu, install them with:\n"
                      "  sudo apt-get install${missing_packages}")
endif()
