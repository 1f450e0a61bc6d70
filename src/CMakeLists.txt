pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.0)

# Files in a kernels/ folder are compiled once per instruction set, all others once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "/kernels/[^/]*$")
list(REMOVE_ITEM sources ${kernels})

set(instruction_sets portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
if(HEDDLE_EMULATE_AVX512)
  add_compile_definitions(HD_EMULATE_AVX512)
  set(avx512_flags ${avx2_flags} -Wno-psabi)
endif()

# A row's bits must not depend on which copy of a loop it meets, so these fuse only what they say.
file(GLOB row_kernels CONFIGURE_DEPENDS rows/kernels/*.c)
set_source_files_properties(${row_kernels} PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-math-errno")

# In unrolled kernels these checks are half of the code, and ASan and the tests' guard pages find
# the same faults. The last would keep each tile in memory.
if(HEDDLE_SANITIZE)
  set(kernel_flags -fno-sanitize=null,object-size,pointer-overflow -fno-sanitize-address-use-after-scope)
endif()

function(add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE . ../include)
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C PkgConfig::hwloc)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

include(cuda/images.cmake)
add_objects(heddle_common ${sources} ${cuda_images})
foreach(isa ${instruction_sets})
  add_objects(heddle_${isa} ${kernels})
  string(TOUPPER ${isa} upper)
  target_compile_definitions(heddle_${isa} PRIVATE HD_SIMD_${upper})
  target_compile_options(heddle_${isa} PRIVATE ${${isa}_flags} ${kernel_flags})
endforeach()

add_library(heddle SHARED ${objects})
add_library(heddle_static STATIC ${objects})
set_target_properties(heddle PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
foreach(library heddle heddle_static)
  add_library(heddle::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME heddle
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} PUBLIC ../include)
  target_link_libraries(${library} PRIVATE OpenMP::OpenMP_C PkgConfig::hwloc m ${CMAKE_DL_LIBS})
endforeach()

if(NOT SKBUILD)
  install(TARGETS heddle heddle_static)
  install(DIRECTORY ../include/heddle TYPE INCLUDE)
endif()
