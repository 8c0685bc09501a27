lw_library(snapshot lw_profile lw_naming)
