pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

file(GLOB sources CONFIGURE_DEPENDS main.c */*.c)
add_executable(heddle_cli ${sources})
set_target_properties(heddle_cli PROPERTIES OUTPUT_NAME heddle)
target_link_libraries(heddle_cli PRIVATE heddle_static heddle_reference PkgConfig::jansson m)

if(SKBUILD)
  install(TARGETS heddle_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS heddle_cli)
endif()
