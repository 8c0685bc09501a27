lw_library(pipeline lw_sources lw_snapshot)
