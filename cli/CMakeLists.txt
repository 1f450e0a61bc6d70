pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

# Descriptors and built-in networks, which the benchmarks use too.
add_library(heddle_layers STATIC descriptor.c networks.c)
target_include_directories(heddle_layers PUBLIC ..)
target_link_libraries(heddle_layers PUBLIC heddle_static)

# Operations on random tensors against the reference, which the tests use too.
file(GLOB trials CONFIGURE_DEPENDS trial/*.c support/fail.c support/text.c)
add_library(heddle_trials STATIC ${trials})
target_link_libraries(heddle_trials PUBLIC heddle_static heddle_reference PRIVATE m)

file(GLOB sources CONFIGURE_DEPENDS main.c */*.c)
list(REMOVE_ITEM sources ${trials})
add_executable(heddle_cli ${sources})
set_target_properties(heddle_cli PROPERTIES OUTPUT_NAME heddle)
target_link_libraries(heddle_cli PRIVATE heddle_layers heddle_trials OpenMP::OpenMP_C
                      PkgConfig::jansson m)
target_link_libraries(heddle_cli PRIVATE -l:libstdc++.so.6) # for its demangler

if(SKBUILD)
  install(TARGETS heddle_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS heddle_cli)
endif()
