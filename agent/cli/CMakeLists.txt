lw_library(cli lw_daemon lw_recording lw_tui)
target_link_libraries(lw_cli PRIVATE nlohmann_json::nlohmann_json)
# doctor checks the very instructions of this loop.
set_source_files_properties(doctor_loop.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=all SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(lw_cli PRIVATE LINEWATCH_VERSION="${PROJECT_VERSION}")

add_executable(linewatch main/main.cpp)
target_link_libraries(linewatch PRIVATE lw_cli -Wl,--build-id)
set_target_properties(linewatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The compiler's C++ runtime is newer than Debian's, so a copy goes wherever the binary does. The
# system's C++ libraries then use that one too.
set(runtime ${PROJECT_BINARY_DIR}/lib/linewatch)
file(MAKE_DIRECTORY ${runtime})
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -print-file-name=${library}
    OUTPUT_VARIABLE original OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${CMAKE_STRIP} -o ${runtime}/new ${original} COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${runtime}/new ${runtime}/${library})  # the old one may be in use
endforeach()
# One path for both places: CMake pads one that it will rewrite with colons, which mean the current
# directory.
set_target_properties(linewatch PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/lib/linewatch:$ORIGIN/../lib/linewatch)
