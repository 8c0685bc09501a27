pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
lw_library(recording lw_decode lw_filter lw_pmu lw_snapshot lw_spe PkgConfig::ZSTD)
# These run once. At -O2, gcc 12 folds two kinds of Result into one and warns of their sizes.
set_source_files_properties(events.cpp header.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O1)
