find_package(prometheus-cpp REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

lw_library(exporters lw_sys)
target_link_libraries(lw_exporters PRIVATE
  nlohmann_json::nlohmann_json prometheus-cpp::core PkgConfig::utf8proc)
target_compile_definitions(lw_exporters PRIVATE LINEWATCH_VERSION="${PROJECT_VERSION}")
