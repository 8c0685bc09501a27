cmake_minimum_required(VERSION 4.4)
project(linewatch VERSION 0.1.0 LANGUAGES C CXX)

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Put GCC 16 first on the PATH, and remove ${PROJECT_BINARY_DIR}.")
endif()

option(LINEWATCH_TESTS "Build the tests, workloads and benchmarks" OFF)
option(CMAKE_UNITY_BUILD "Compile each library as one file, in less than half the time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# Debian's Abseil includes <ciso646>, whose #warning no system directory silences.
add_compile_options(-Wno-cpp)
add_link_options(-Wl,--as-needed)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)

# Parsing these once halves the time of a build.
set(common_headers <algorithm> <chrono> <deque> <expected> <filesystem> <functional> <future> <map> <memory>
    <optional> <ranges> <set> <span> <string> <vector> <absl/container/flat_hash_map.h>
    <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
    <absl/container/node_hash_map.h> <absl/strings/str_split.h> <fmt/format.h>)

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
