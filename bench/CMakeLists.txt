add_executable(bench_occupancy occupancy.c)
target_link_libraries(bench_occupancy PRIVATE heddle)
