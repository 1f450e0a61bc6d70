add_executable(example_convolve convolve.c)
target_link_libraries(example_convolve PRIVATE heddle::heddle)
