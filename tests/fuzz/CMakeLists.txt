# The fuzzer, and a twin of the command that writes its seeds. Both have the calls named here
# replaced at link time, so the library itself is compiled as it always is.
function(wrap target)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} PRIVATE ${ARGN})
endfunction()
set(transparent lch_crc32 lch_compress lch_could_decompress_to lch_decompress lch_decompress_all
                fsync __ubsan_handle_pointer_overflow)
set(sandboxed open stat lstat access glob getentropy lch_path_is_remote lch_http_send lch_sleep_us)

add_executable(lochan_seeder ${command_sources} transparent.c)
target_include_directories(lochan_seeder PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lochan_seeder PRIVATE lochan_static PkgConfig::libedit)
wrap(lochan_seeder ${transparent})

add_executable(lochan_fuzzer archive.c codecs.c main.c messages.c mutate.c rest.c sandbox.c
               statements.c transparent.c)
target_include_directories(lochan_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(lochan_fuzzer PRIVATE -fno-sanitize=fuzzer-no-link)
target_link_libraries(lochan_fuzzer PRIVATE lochan_static)
target_link_options(lochan_fuzzer PRIVATE -fsanitize=fuzzer)
wrap(lochan_fuzzer ${transparent} ${sandboxed})
add_dependencies(lochan_fuzzer lochan_seeder)
