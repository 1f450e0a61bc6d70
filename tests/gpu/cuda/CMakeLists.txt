# Tests against CUDA itself. CTest lists them as skipped where they cannot run.
find_package(CUDAToolkit 13 QUIET)

foreach(name toolkit driver contexts)
  if(CUDAToolkit_FOUND)
    add_executable(test_gpu_${name} against_${name}.c)
    set_target_properties(test_gpu_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_include_directories(test_gpu_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(test_gpu_${name} PRIVATE heddle_test_support)
    add_test(NAME gpu_${name} COMMAND test_gpu_${name})
  else()
    add_test(NAME gpu_${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA 13 toolkit")
  endif()
  set_tests_properties(gpu_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
endforeach()

# The driver's test finds these kernels in its working directory.
if(CUDAToolkit_FOUND)
  add_custom_command(OUTPUT kernels.fatbin DEPENDS kernels.cu
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -o kernels.fatbin
            -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_75,code=compute_75
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
  target_sources(test_gpu_driver PRIVATE kernels.fatbin)
endif()
