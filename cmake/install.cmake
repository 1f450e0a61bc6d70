# What `cmake --install` gives. No installed file holds the prefix, so it can be chosen late or moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS heddle heddle_static EXPORT heddle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/heddle TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/heddle)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/heddle)
install(EXPORT heddle NAMESPACE heddle:: FILE heddleConfig.cmake DESTINATION ${package})
write_basic_package_version_file(heddleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/heddleConfigVersion.cmake DESTINATION ${package})

list(JOIN static_link_flags " " private_libraries)
file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/heddle.pc.in heddle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/heddle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(HEDDLE_ONNXRUNTIME)
  install(TARGETS heddle_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(HEDDLE_CLI)
  install(TARGETS heddle_cli)
endif()

# The man page is made by running the command.
if(HEDDLE_CLI AND NOT CMAKE_CROSSCOMPILING)
  set(script ${PROJECT_SOURCE_DIR}/scripts/write-man-page)
  add_custom_command(OUTPUT heddle.1 DEPENDS heddle_cli ${script}
                     COMMAND sh ${script} $<TARGET_FILE:heddle_cli> heddle.1 VERBATIM)
  add_custom_target(heddle_man_page ALL DEPENDS heddle.1)
  install(FILES ${PROJECT_BINARY_DIR}/heddle.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
