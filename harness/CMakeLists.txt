add_executable(supervisor system/supervisor.cpp system/procfs.cpp)
set_target_properties(supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LAYERBENCH_HELPER_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|supervisor)\\.cpp$")
add_library(layerbench_harness STATIC ${sources})
target_link_libraries(layerbench_harness
  PUBLIC layerbench_loadgen
  PRIVATE Boost::json CLI11::CLI11 tomlplusplus::tomlplusplus)
add_dependencies(layerbench_harness supervisor)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set_property(SOURCE system/host.cpp PROPERTY COMPILE_DEFINITIONS
  LAYERBENCH_VERSION="${PROJECT_VERSION}"
  LAYERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LAYERBENCH_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")

add_executable(layerbench main.cpp)
target_link_libraries(layerbench PRIVATE layerbench_harness)

file(MAKE_DIRECTORY ${LAYERBENCH_DATA_DIR}/profiles)
file(GLOB profiles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
foreach(profile IN LISTS profiles)
  configure_file(${profile} ${LAYERBENCH_DATA_DIR}/profiles/ COPYONLY)
endforeach()
