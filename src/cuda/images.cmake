# Compiles each .cu file into a fat binary, and sets cuda_images to a C file that embeds them all.
# The PTX for 8.0 is for Jetsons (8.7), which take no other chip's machine code.
if(HEDDLE_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()
if(HEDDLE_CUDA AND CUDAToolkit_NVCC_EXECUTABLE AND CUDAToolkit_FOUND)
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu)
  set(toolkit_major ${CUDAToolkit_VERSION_MAJOR})
else()
  if(HEDDLE_CUDA)
    message(NOTICE "Building Heddle without its CUDA kernels, which need nvcc 12.4 or later.")
  endif()
  set(modules)
  set(toolkit_major 0)
endif()

foreach(list images embeddings table)
  set(${list})
endforeach()
foreach(module ${modules})
  string(MAKE_C_IDENTIFIER hd_${module} symbol)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.fatbin)
  add_custom_command(OUTPUT ${image} DEPENDS ${module} DEPFILE ${image}.d COMMENT "Building ${module}"
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17 -Xfatbin=-compress-all
            -gencode arch=compute_80,code=[sm_80,compute_80]
            -gencode arch=compute_90,code=[sm_90,compute_90]
            $<$<BOOL:${HEDDLE_WERROR}>:--Werror=all-warnings>
            -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${image}.d
            -o ${image} ${CMAKE_CURRENT_SOURCE_DIR}/${module}
    VERBATIM COMMAND_EXPAND_LISTS)
  list(APPEND images ${image})
  string(APPEND embeddings "EMBED(${symbol}, \"${image}\");\n")
  string(APPEND table "{\"${module}\", ${symbol}, NULL}, ")
endforeach()

set(cuda_images ${CMAKE_CURRENT_BINARY_DIR}/cuda_images.c)
configure_file(cuda/images.c.in ${cuda_images} @ONLY)
set_source_files_properties(${cuda_images} PROPERTIES OBJECT_DEPENDS "${images}")
