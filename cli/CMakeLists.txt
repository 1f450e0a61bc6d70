add_compile_options(${fuzz_coverage})

# Descriptors and built-in networks, which the benchmarks use too.
file(GLOB layers conv/descriptor.c conv/networks.c descriptor_keys.c)
add_library(heddle_layers STATIC ${layers})
target_include_directories(heddle_layers PUBLIC ..)
target_link_libraries(heddle_layers PUBLIC heddle_internal)

# All the rest but main(), which the fuzzers use too.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(REMOVE_ITEM sources ${layers})
add_library(heddle_commands STATIC ${sources})
target_link_libraries(heddle_commands PUBLIC heddle_layers heddle_trials PkgConfig::jansson
                      PRIVATE OpenMP::OpenMP_C m)
target_link_libraries(heddle_commands PRIVATE -l:libstdc++.so.6) # for its demangler

add_executable(heddle_cli main.c)
set_target_properties(heddle_cli PROPERTIES OUTPUT_NAME heddle)
target_link_libraries(heddle_cli PRIVATE heddle_commands)
