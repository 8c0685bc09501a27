lw_library(pmu lw_spe)
target_link_libraries(lw_pmu PRIVATE nlohmann_json::nlohmann_json)
