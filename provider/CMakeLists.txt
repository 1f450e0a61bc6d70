# The plug-in for ONNX Runtime. It holds its own copy of the library, so it is one file to deploy.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(heddle_onnxruntime MODULE ${sources})
target_include_directories(heddle_onnxruntime PRIVATE .)
heddle_embed(heddle_onnxruntime)
# ONNX Runtime's callbacks have the parameters that it gives them.
target_compile_options(heddle_onnxruntime PRIVATE -Wno-unused-parameter)
# It stays loaded, as threads that have run a session call it when they end.
target_link_options(heddle_onnxruntime PRIVATE LINKER:-z,nodelete)
set_target_properties(heddle_onnxruntime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
