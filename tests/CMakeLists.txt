foreach(folder unit workloads guest fuzz bench)
  add_subdirectory(${folder})
endforeach()

# Tests compile these as they run. This target is never built: it gives clang-tidy and editors a
# compile command for each.
file(GLOB programs CONFIGURE_DEPENDS bench/large/*.cpp live/programs/*.c unit/naming/programs/*.c*)
add_library(test_programs OBJECT EXCLUDE_FROM_ALL ${programs})
target_compile_definitions(test_programs PRIVATE _GNU_SOURCE)
