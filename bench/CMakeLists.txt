add_library(bench_support STATIC support.c)
target_link_libraries(bench_support PUBLIC heddle_layers heddle_reference OpenMP::OpenMP_C m)

add_executable(bench_occupancy occupancy.c)
target_link_libraries(bench_occupancy PRIVATE bench_support)

add_executable(bench_conv conv.c contest.c data.c itself.c summary.c)
target_link_libraries(bench_conv PRIVATE bench_support ${CMAKE_DL_LIBS})
set_target_properties(bench_conv PROPERTIES BUILD_RPATH "$ORIGIN")

# These two see the planner's candidates, so they use its private headers. The first flushes weights
# from the caches with an instruction of x86.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_executable(bench_regret regret/measure.c regret/race.c regret/case.c regret/timings.c)
  add_executable(bench_fit regret/fit.c regret/case.c regret/timings.c)
  foreach(program bench_regret bench_fit)
    target_include_directories(${program} PRIVATE ../src)
    target_link_libraries(${program} PRIVATE bench_support)
  endforeach()
endif()

# One module per oneDNN version, for each whose prefix is given: -DONEDNN3=... -DONEDNN2=/usr
foreach(major 2 3)
  if(ONEDNN${major})
    find_library(dnnl${major} dnnl PATHS ${ONEDNN${major}}/lib NO_DEFAULT_PATH
                 PATH_SUFFIXES ${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
    add_library(peer_onednn${major} MODULE onednn.c)
    target_include_directories(peer_onednn${major} PRIVATE ..)
    target_include_directories(peer_onednn${major} SYSTEM PRIVATE ${ONEDNN${major}}/include)
    target_link_libraries(peer_onednn${major} PRIVATE ${dnnl${major}} heddle)
    set_target_properties(peer_onednn${major} PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_dependencies(bench_conv peer_onednn${major})
  endif()
endforeach()

if(ONEDNN3)
  add_library(batch_norm_onednn MODULE batch_norm_onednn.c)
  target_include_directories(batch_norm_onednn PRIVATE ../include)
  target_include_directories(batch_norm_onednn SYSTEM PRIVATE ${ONEDNN3}/include)
  target_link_libraries(batch_norm_onednn PRIVATE ${dnnl3})
  set_target_properties(batch_norm_onednn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
