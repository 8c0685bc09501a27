# These run inside the guests, where a static program starts much sooner.
foreach(tool play open_event)
  add_executable(guest_${tool} tools/${tool}.cpp)
  target_include_directories(guest_${tool} PRIVATE .)
  target_link_libraries(guest_${tool} PRIVATE Threads::Threads)
  if(NOT CMAKE_CROSSCOMPILING)  # its static C++ library finds no threads
    target_link_options(guest_${tool} PRIVATE -static)
  endif()
  set_target_properties(guest_${tool} PROPERTIES OUTPUT_NAME ${tool})
endforeach()

add_library(guest_freeze MODULE tools/freeze.cpp)
set_target_properties(guest_freeze PROPERTIES OUTPUT_NAME freeze PREFIX "")
