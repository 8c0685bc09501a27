foreach(folder unit workloads guest fuzz bench)
  add_subdirectory(${folder})
endforeach()
