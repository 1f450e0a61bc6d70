pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

# Descriptors and built-in networks, which the benchmarks use too.
add_library(heddle_layers STATIC descriptor.c networks.c)
target_include_directories(heddle_layers PUBLIC ..)
target_link_libraries(heddle_layers PUBLIC heddle_static)

file(GLOB sources CONFIGURE_DEPENDS main.c */*.c)
add_executable(heddle_cli ${sources})
set_target_properties(heddle_cli PROPERTIES OUTPUT_NAME heddle)
target_link_libraries(heddle_cli PRIVATE heddle_layers heddle_reference OpenMP::OpenMP_C
                      PkgConfig::jansson m)
target_link_libraries(heddle_cli PRIVATE -l:libstdc++.so.6) # for its demangler

if(SKBUILD)
  install(TARGETS heddle_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS heddle_cli)
endif()
