pkg_check_modules(ncurses REQUIRED ncursesw)

lw_library(tui lw_exporters)
# Without its flags, which are for C and would spoil the precompiled headers.
target_link_libraries(lw_tui PRIVATE ${ncurses_LIBRARIES})
