lw_library(cli lw_daemon lw_recording lw_tui)
target_link_libraries(lw_cli PRIVATE nlohmann_json::nlohmann_json)
lw_unoptimised(arguments.cpp config.cpp doctor.cpp list.cpp)
target_compile_definitions(lw_cli PRIVATE LINEWATCH_VERSION="${PROJECT_VERSION}")

add_executable(linewatch main/main.cpp)
target_link_libraries(linewatch PRIVATE lw_cli)
set_target_properties(linewatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
