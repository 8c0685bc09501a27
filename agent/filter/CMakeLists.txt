lw_library(filter lw_sys)
