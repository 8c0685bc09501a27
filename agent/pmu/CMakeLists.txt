lw_library(pmu lw_sys)
