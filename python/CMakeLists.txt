set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR " Heddle's build cannot find: nanobind.\n"
                      " Install it with: ${Python_EXECUTABLE} -m pip install nanobind")
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
# Reading nanobind's headers is most of each file's time, so all are compiled as one. Clang's analyzer
# looks into included sources only under this group's name.
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP UnifiedSource)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(nanobind-static PRIVATE -w)
target_include_directories(_core PRIVATE ../include)
# The archive's target would bring the compiler's OpenMP runtime. This must be PyTorch's: GCC's.
add_dependencies(_core heddle_internal)
target_link_libraries(_core PRIVATE $<TARGET_FILE:heddle_internal> -l:libgomp.so.1 PkgConfig::hwloc
                      ${CMAKE_DL_LIBS})
# Keeps this copy of the library apart from any libheddle.so in the process.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

# PyTorch's copy of the runtime goes before the system's, which may be too old for it, or missing.
if(SKBUILD)
  set(programs _core)
  if(HEDDLE_CLI)
    list(APPEND programs heddle_cli)
  endif()
  add_custom_target(heddle_package DEPENDS ${programs})
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../torch/lib)
  install(TARGETS ${programs} DESTINATION heddle)
  install(FILES _heddle_command.py DESTINATION .)
endif()
