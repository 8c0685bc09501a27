find_library(ZYDIS_LIBRARY Zydis REQUIRED)
lw_library(decode ${ZYDIS_LIBRARY})
