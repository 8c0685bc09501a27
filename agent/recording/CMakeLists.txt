pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
lw_library(recording lw_decode lw_filter lw_pmu lw_snapshot lw_spe PkgConfig::ZSTD)
