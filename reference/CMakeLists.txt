file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(heddle_reference STATIC ${sources})
target_include_directories(heddle_reference PUBLIC .. ../include)
target_link_libraries(heddle_reference PRIVATE OpenMP::OpenMP_C m)
