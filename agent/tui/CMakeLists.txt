pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

lw_library(tui lw_exporters)
target_link_libraries(lw_tui PRIVATE PkgConfig::ncurses)
