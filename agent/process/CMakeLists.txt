lw_library(process lw_sys absl::btree absl::flat_hash_map absl::flat_hash_set)
