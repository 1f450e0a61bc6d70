# Files in a kernels/ folder are compiled once per instruction set, and those for bfloat16
# instructions only beside AVX-512. All others are compiled once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ../common/replace.c)
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "/kernels/[^/]*$")
file(GLOB bfloat16_kernels CONFIGURE_DEPENDS matmul/bfloat16/*.c)
list(REMOVE_ITEM sources ${kernels} ${bfloat16_kernels})

set(instruction_sets portable)
if(HEDDLE_PORTABLE_ONLY)
  add_compile_definitions(HD_PORTABLE_ONLY)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
# machine/isa.c checks for each feature that these allow.
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
if(HEDDLE_EMULATE_AVX512)
  add_compile_definitions(HD_EMULATE_AVX512)
  set(avx512_flags ${avx2_flags} -Wno-psabi)
endif()
set(bfloat16_flags ${avx512_flags} -mavx512bf16)
if(HEDDLE_EMULATE_AMX)
  add_compile_definitions(HD_EMULATE_AMX)
  set(bfloat16_flags ${avx512_flags})
endif()

# Clang would merge the calls that give a tile its constant sizes into one with variable sizes. It
# also reports each loop that it is asked to unroll and cannot.
set(kernel_flags)
if(CMAKE_C_COMPILER_ID MATCHES Clang AND NOT HEDDLE_SANITIZE)
  set(kernel_flags "SHELL:-mllvm -sink-common-insts=false" -Wno-pass-failed)
endif()

# A row's bits must not depend on which copy of a loop it meets, so these fuse only what they say.
file(GLOB row_kernels CONFIGURE_DEPENDS rows/kernels/*.c)
set_source_files_properties(${row_kernels} PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-math-errno")

# The same holds for activations.
set_source_files_properties(epilogue/kernels/activate.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# Whatever flags the builder brings: NaN keeps its meaning, and objcopy below gets real objects.
add_compile_options(-fno-fast-math -fno-lto)

set(objects)
function(heddle_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE . ../include)
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C PkgConfig::hwloc PkgConfig::expat)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

include(cuda/images.cmake)
heddle_add_objects(heddle_common ${sources} ${cuda_images})
target_compile_options(heddle_common PRIVATE ${fuzz_coverage})
foreach(isa ${instruction_sets})
  heddle_add_objects(heddle_${isa} ${kernels})
  string(TOUPPER ${isa} upper)
  target_compile_definitions(heddle_${isa} PRIVATE HD_SIMD_${upper})
  target_compile_options(heddle_${isa} PRIVATE ${${isa}_flags} ${kernel_flags})
endforeach()
if(avx512 IN_LIST instruction_sets)
  heddle_add_objects(heddle_bfloat16 ${bfloat16_kernels})
  target_compile_definitions(heddle_bfloat16 PRIVATE HD_SIMD_AVX512)
  target_compile_options(heddle_bfloat16 PRIVATE ${bfloat16_flags} ${kernel_flags})
endif()

add_library(heddle SHARED ${objects})
set_target_properties(heddle PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# Heddle's own programs link this archive, in which the hd_ names are still visible.
add_library(heddle_internal STATIC ${objects})

# Users get it as one object with those names made local, so that none can collide with theirs.
set(merged ${CMAKE_CURRENT_BINARY_DIR}/heddle$<CONFIG>.o)
add_custom_command(OUTPUT ${merged} DEPENDS heddle_internal
  COMMAND ${CMAKE_LINKER} -r -o ${merged} --whole-archive $<TARGET_FILE:heddle_internal>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=hd_* ${merged} VERBATIM)
add_library(heddle_static STATIC ${merged})
target_link_libraries(heddle_static INTERFACE "$<INSTALL_INTERFACE:${static_link_flags}>")

set(libraries OpenMP::OpenMP_C PkgConfig::hwloc PkgConfig::expat m ${CMAKE_DL_LIBS})
foreach(library heddle heddle_static heddle_internal)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${libraries}>")
endforeach()
foreach(library heddle heddle_static)
  add_library(heddle::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME heddle LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
