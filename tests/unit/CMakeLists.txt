find_package(GTest REQUIRED)

# tests/unit/NAME/*.cpp tests the library lw_NAME, as the program build/tests/unit/NAME_test.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} LIST_DIRECTORIES true *)
foreach(name ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${name}_test ${sources})
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(${name}_test PRIVATE lw_${name} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}/extra.cmake OPTIONAL)
endforeach()
