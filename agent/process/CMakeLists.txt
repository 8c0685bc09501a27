lw_library(process lw_sys absl::btree absl::flat_hash_map absl::flat_hash_set absl::node_hash_map)
target_link_libraries(lw_process PRIVATE nlohmann_json::nlohmann_json)
