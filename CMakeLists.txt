cmake_minimum_required(VERSION 3.25)
project(linewatch VERSION 0.1.0 LANGUAGES C CXX)

option(LINEWATCH_TESTS "Build the tests, workloads and benchmarks" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# libstdc++ 12's stable_sort calls a function that it has itself deprecated, which only clang minds.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
add_link_options(-Wl,--as-needed)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)

# Parsing these once halves the time of a build.
set(common_headers <algorithm> <chrono> <deque> <filesystem> <functional> <future> <map> <memory>
    <optional> <ranges> <set> <span> <string> <vector> <absl/container/flat_hash_map.h>
    <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
    <absl/container/node_hash_map.h> <absl/strings/str_split.h> <fmt/format.h> <tl/expected.hpp>)

# One folder is one library: lw_library(NAME DEPENDENCY...) builds the folder's sources as lw_NAME.
function(lw_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(lw_${name} STATIC ${sources})
  target_include_directories(lw_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/agent)
  target_link_libraries(lw_${name} PUBLIC ${ARGN})
  if(name STREQUAL sys)
    target_precompile_headers(lw_sys PRIVATE ${common_headers})
  else()
    target_precompile_headers(lw_${name} REUSE_FROM lw_sys)
  endif()
endfunction()

# For code that seldom runs, and takes long to optimise.
function(lw_unoptimised)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# In the order of their dependencies: a folder may use only those before it.
foreach(folder
    agent/sys bpf agent/filter agent/spe agent/pmu agent/process agent/decode agent/profile
    agent/sources agent/naming agent/snapshot agent/recording exporters agent/tui agent/pipeline
    agent/daemon agent/cli deploy)
  add_subdirectory(${folder})
endforeach()

if(LINEWATCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
