foreach(name convolve sequence)
  add_executable(example_${name} ${name}.c)
  target_link_libraries(example_${name} PRIVATE heddle::heddle)
endforeach()
