lw_library(spe lw_sys absl::btree)
