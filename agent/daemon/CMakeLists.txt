pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

lw_library(daemon lw_exporters lw_pipeline)
target_link_libraries(lw_daemon PRIVATE PkgConfig::httplib spdlog::spdlog nlohmann_json::nlohmann_json)
lw_unoptimised(protocol.cpp)
