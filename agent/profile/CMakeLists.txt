lw_library(profile lw_process absl::inlined_vector absl::node_hash_map)
