find_library(ZYDIS_LIBRARY Zydis REQUIRED)
lw_library(decode lw_sys ${ZYDIS_LIBRARY})
