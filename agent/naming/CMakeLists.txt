pkg_check_modules(NAMING REQUIRED IMPORTED_TARGET libdw libelf libseccomp zlib)
lw_library(naming lw_process lw_decode PkgConfig::NAMING iberty ${CMAKE_DL_LIBS})

# What runs in the confined child.
file(GLOB child_sources CONFIGURE_DEPENDS child/*.cpp)
target_sources(lw_naming PRIVATE ${child_sources})
