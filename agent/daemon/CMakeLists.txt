find_package(yaml-cpp REQUIRED)
pkg_check_modules(DAEMON REQUIRED IMPORTED_TARGET cpp-httplib libcrypt openssl)

lw_library(daemon lw_exporters lw_pipeline yaml-cpp)
target_link_libraries(lw_daemon PRIVATE PkgConfig::DAEMON spdlog::spdlog nlohmann_json::nlohmann_json)
