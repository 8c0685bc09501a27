find_program(BPF_CLANG clang-22 REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET GLOBAL libbpf)

string(REPLACE x86_64 x86 architecture ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 architecture ${architecture})
set(LW_BPF_FLAGS -std=gnu23 -D__TARGET_ARCH_${architecture} -I${PROJECT_SOURCE_DIR} -idirafter
    ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} --sysroot=${CMAKE_SYSROOT}/
    CACHE INTERNAL "")

add_custom_target(skeletons)

# lw_skeleton(NAME) builds NAME.bpf.c into NAME.skel.h, which users of the target NAME_skeleton
# can include. -mcpu=v2 keeps to the instructions of Linux 5.10.
function(lw_skeleton name)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(
    OUTPUT ${out}.skel.h
    COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall -Wextra -Werror -MD -MF ${out}.d
            -MT ${out}.skel.h ${LW_BPF_FLAGS}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${out}.full.o
    COMMAND ${BPFTOOL} gen object ${out}.bpf.o ${out}.full.o
    COMMAND ${BPFTOOL} gen skeleton ${out}.bpf.o name ${name}_bpf > ${out}.skel.h
    DEPENDS ${name}.bpf.c
    DEPFILE ${out}.d)
  add_library(${name}_skeleton INTERFACE ${out}.skel.h)
  add_dependencies(skeletons ${name}_skeleton)
  target_include_directories(${name}_skeleton SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_skeleton INTERFACE PkgConfig::LIBBPF)
endfunction()

lw_skeleton(linewatch)
