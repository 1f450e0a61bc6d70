file(GLOB_RECURSE support CONFIGURE_DEPENDS support/*.c)
add_library(heddle_test_support STATIC ${support})
target_include_directories(heddle_test_support PUBLIC . ../src)
target_link_libraries(heddle_test_support PUBLIC heddle_trials PkgConfig::cmocka
                      PkgConfig::hwloc OpenMP::OpenMP_C m)

add_custom_target(huge_tests)

# Each <subject>/test_<name>.c is a program, and the test <subject>_<name>.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(NOT TARGET heddle_bfloat16)
  list(REMOVE_ITEM programs matmul/test_twin.c)
endif()
foreach(source ${programs})
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(test_${name} ${source})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(test_${name} PRIVATE heddle_test_support)
  # Those of huge/ are built and run only when asked for.
  set(when)
  if(source MATCHES "^huge/")
    set_target_properties(test_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    add_dependencies(huge_tests test_${name})
    set(when CONFIGURATIONS huge)
  endif()
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} ${when})
  # These run again on a GPU.
  if(name MATCHES "^(devices|huge)_" AND NOT name MATCHES "^huge_(activations|conv|volume)$")
    add_test(NAME ${name}_cuda COMMAND test_${name} cuda ${when})
    set_tests_properties(${name}_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
  endif()
endforeach()

# The kernels for bfloat16 once more, on their twin in C and under other names.
if(TARGET heddle_bfloat16)
  file(GLOB twin CONFIGURE_DEPENDS ../src/matmul/bfloat16/*.c)
  add_library(heddle_twin OBJECT ${twin})
  target_include_directories(heddle_twin PRIVATE ../src ../include)
  target_compile_definitions(heddle_twin PRIVATE
    HD_SIMD_AVX512 HD_EMULATE_AVX512 HD_EMULATE_AMX HD_ROUND_ONCE HD_SANITIZE)
  foreach(name splitting multiply_on_tiles multiply_by_dots for_each_square drain sum_plainly)
    target_compile_definitions(heddle_twin PRIVATE hd_${name}=twin_${name})
  endforeach()
  target_compile_options(heddle_twin PRIVATE -O1 -mavx2 -mfma -Wno-psabi)
  target_link_libraries(test_matmul_twin PRIVATE heddle_twin)
endif()

# It checks that threads rest under OpenMP's own policy.
set_tests_properties(process_situations PROPERTIES ENVIRONMENT_MODIFICATION OMP_WAIT_POLICY=unset:)

add_subdirectory(gpu/cuda)
add_subdirectory(fuzz)
