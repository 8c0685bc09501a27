# Builds NAME-VARIANT and, for the positives, NAME-twin-VARIANT. answers.toml says what to find.
set(negatives forked_private hot_private one_cpu padded read_only reused_blocks taking_turns)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB native CONFIGURE_DEPENDS *.c *.cpp)
file(GLOB headers CONFIGURE_DEPENDS *.h)

# Debian's, rather than whichever comes first on the path.
foreach(tool rustc go javac java)
  find_program(WORKLOAD_${tool} ${tool} HINTS /usr/bin REQUIRED)
endforeach()

set(gcc.c gcc -std=gnu23)
set(gcc.cpp g++ -std=gnu++23)
set(clang.c clang-22 -std=gnu23)
set(clang.cpp clang++-22 -std=gnu++23)

# workload(OUTPUT COMMAND... DEPENDS FILE...): the command gets "-o OUTPUT" in place of "@".
macro(workload output)
  set(command ${ARGN})
  list(TRANSFORM command REPLACE "^@$" "-o;${output}")
  add_custom_command(OUTPUT ${output} COMMAND ${command} VERBATIM)
  list(APPEND programs ${output})
endmacro()

foreach(twin "" -twin)
  if(twin)
    set(c_twin -DTWIN)
    set(rust_twin --cfg twin)
    set(go_twin twin.go)
    set(java_twin -XX:-RestrictContended)
  else()
    set(go_twin packed.go)
  endif()

  foreach(level 0 2)
    foreach(source ${native})
      cmake_path(GET source STEM name)
      cmake_path(GET source EXTENSION extension)
      if(twin AND name IN_LIST negatives)
        continue()
      endif()
      foreach(compiler gcc clang)
        workload(${name}${twin}-${compiler}-O${level}
          ${${compiler}${extension}} -O${level} -g -pthread -D_GNU_SOURCE -Wall -Wextra -Werror
          ${c_twin} @ ${source} DEPENDS ${source} ${headers})
      endforeach()
    endforeach()

    workload(rust_progress${twin}-rustc-O${level}
      ${WORKLOAD_rustc} --edition 2021 -C opt-level=${level} -g -D warnings ${rust_twin}
      @ ${here}/rust_progress.rs DEPENDS rust_progress.rs workload.rs)

    set(go_sources go_pool.go workload.go ${go_twin})
    list(TRANSFORM go_sources PREPEND ${here}/go/)
    workload(go_pool${twin}-go-O${level}
      ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache GO111MODULE=off
      ${WORKLOAD_go} build "-gcflags=$<$<EQUAL:${level},0>:-N -l>"
      @ ${go_sources} DEPENDS ${go_sources})
  endforeach()

  file(GENERATE OUTPUT java_tickets${twin}-java
    CONTENT "#!/bin/sh
exec ${WORKLOAD_java} -XX:-UsePerfData ${java_twin} -cp \"$(dirname \"$0\")\" JavaTickets \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                     WORLD_EXECUTE)
endforeach()

workload(JavaTickets.class
  ${WORKLOAD_javac} -g --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED -d .
  ${here}/JavaTickets.java DEPENDS JavaTickets.java)

add_custom_target(workloads ALL DEPENDS ${programs})

# Never built: it gives clang-tidy and editors one compile command for each source.
add_library(workload_sources OBJECT EXCLUDE_FROM_ALL ${native})
target_compile_definitions(workload_sources PRIVATE _GNU_SOURCE)
