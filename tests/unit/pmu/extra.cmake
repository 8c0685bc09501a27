add_subdirectory(pmu/probe)
target_link_libraries(pmu_test PRIVATE classify_skeleton)
