# A project in one language, LANGUAGE, that takes Heddle from REPOSITORY or else from an installation.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES ${LANGUAGE})

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
else()
  find_package(heddle ${VERSION} REQUIRED)
endif()

set_source_files_properties(main.c PROPERTIES LANGUAGE ${LANGUAGE})
add_executable(shared main.c)
target_link_libraries(shared PRIVATE heddle::heddle)
add_executable(static main.c)
target_link_libraries(static PRIVATE heddle::heddle_static)
install(TARGETS static)
