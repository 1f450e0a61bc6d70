# Without libFuzzer they are only compiled, so that they keep up and are linted.
if(NOT fuzz_coverage)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(heddle_fuzzers OBJECT ${sources})
  target_link_libraries(heddle_fuzzers PRIVATE heddle_test_support heddle_commands)
  return()
endif()

# Each fuzzer is two tests: a short one with a fixed seed, and one of ten minutes for `make fuzz`.
# It starts from seeds/<name>/ and from the samples that are listed.
function(add_fuzzer name short_runs longest_input)
  add_executable(fuzz_${name} fuzz_${name}.c draw.c fuzz.c)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(fuzz_${name} PRIVATE heddle_test_support heddle_commands -fsanitize=fuzzer)

  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/* ${ARGN})
  list(JOIN seeds "," seeds)
  set(command fuzz_${name} -max_len=${longest_input} -len_control=0 -close_fd_mask=2
              -seed_inputs=${seeds} -artifact_prefix=${name}-)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  add_test(NAME fuzz_${name} COMMAND ${command} -seed=1 -runs=${short_runs})
  add_test(NAME long_fuzz_${name} COMMAND ${command} -max_total_time=600 corpus/${name}
           CONFIGURATIONS fuzz)
endfunction()

add_fuzzer(call_log 5000 2500 ../cli/logs/onednn*.txt)
add_fuzzer(compiler_log 5000 3000 ../cli/logs/nv*.txt ../cli/logs/cuobjdump.txt)
add_fuzzer(descriptors 30000 400)
add_fuzzer(layers 400 256)
add_fuzzer(machine 2000 8000 ../machine/hosts/saved-format-1.xml)
add_fuzzer(npy 30000 1000)
add_fuzzer(plan_and_run 5000 128)
add_fuzzer(saved_plans 2000 1500 ../tune/plans-format-1.txt)
add_fuzzer(sequence 600 1000)
