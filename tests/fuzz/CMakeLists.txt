# Each NAME.cpp here is a libFuzzer target, which only scripts/fuzz builds. It is linked with the
# library lw_FOLDER, where FOLDER is NAME up to its first underscore. NAME.seeds holds one first
# input on each line.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "_.*" "" folder ${name})
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name}_fuzzer PRIVATE lw_${folder} -fsanitize=fuzzer)
endforeach()
