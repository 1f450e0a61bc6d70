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
heddle_embed(_core)

# PyTorch's copy of the runtime goes before the system's, which may be too old for it, or missing.
if(SKBUILD)
  set(programs _core)
  if(HEDDLE_CLI)
    list(APPEND programs heddle_cli)
  endif()
  if(HEDDLE_ONNXRUNTIME)
    list(APPEND programs heddle_onnxruntime)
  endif()
  add_custom_target(heddle_package DEPENDS ${programs})
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../torch/lib)
  install(TARGETS ${programs} DESTINATION heddle)
  install(FILES _heddle_command.py DESTINATION .)
endif()
