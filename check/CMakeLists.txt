file(GLOB_RECURSE sources CONFIGURE_DEPENDS reference/*.c)
add_library(heddle_reference STATIC ${sources})
target_include_directories(heddle_reference PUBLIC .. ../include)
target_link_libraries(heddle_reference PRIVATE OpenMP::OpenMP_C m)
# These loops are most of the tests' time, and are not what the sanitizers are there to check.
target_compile_options(heddle_reference PRIVATE $<$<BOOL:${HEDDLE_SANITIZE}>:-O2 -fno-sanitize=all>)

file(GLOB sources CONFIGURE_DEPENDS trial/*.c)
add_library(heddle_trials STATIC ${sources} ../common/fail.c)
target_link_libraries(heddle_trials PUBLIC heddle_internal heddle_reference PRIVATE OpenMP::OpenMP_C m)
