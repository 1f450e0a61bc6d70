pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(heddle_test_support STATIC ${support})
target_include_directories(heddle_test_support PUBLIC . ../src)
target_link_libraries(heddle_test_support PUBLIC heddle_static heddle_reference PkgConfig::cmocka
                      PkgConfig::hwloc OpenMP::OpenMP_C m)

# Each <subject>/test_<name>.c is a program, and the test <subject>_<name>.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${programs})
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(test_${name} ${source})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(test_${name} PRIVATE heddle_test_support)
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # The programs of devices/ run again on a GPU.
  if(source MATCHES "^devices/")
    target_link_libraries(test_${name} PRIVATE heddle_trials)
    add_test(NAME ${name}_cuda COMMAND test_${name} cuda)
    set_tests_properties(${name}_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
  endif()
endforeach()

# It checks that threads rest under OpenMP's own policy.
set_tests_properties(conv_process PROPERTIES ENVIRONMENT_MODIFICATION OMP_WAIT_POLICY=unset:)

add_subdirectory(gpu/cuda)
