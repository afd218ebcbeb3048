add_executable(supervisor system/supervisor.cpp system/procfs.cpp)
set_target_properties(supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LAYERBENCH_HELPER_DIR})

file(GLOB system_sources CONFIGURE_DEPENDS system/*.cpp)
list(FILTER system_sources EXCLUDE REGEX "/supervisor\\.cpp$")
add_library(layerbench_system STATIC model/escaping.cpp ${system_sources})
layerbench_batch(layerbench_system system model/escaping.cpp ${system_sources})
target_link_libraries(layerbench_system PUBLIC layerbench_loadgen layerbench::probe Boost::headers)
add_dependencies(layerbench_system supervisor)

add_library(layerbench_harness STATIC cli.cpp progress.cpp)
layerbench_folders(layerbench_harness profile git trial count analysis gate doctor hotspots remote result render report commands)
target_link_libraries(layerbench_harness
  PUBLIC layerbench_system
  PRIVATE Boost::json CLI11::CLI11 tomlplusplus::tomlplusplus)
add_dependencies(layerbench_harness layerbench-allocations)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set_property(SOURCE system/host.cpp PROPERTY COMPILE_DEFINITIONS
  LAYERBENCH_VERSION="${PROJECT_VERSION}"
  LAYERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LAYERBENCH_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")

add_executable(layerbench main.cpp)
target_link_libraries(layerbench PRIVATE layerbench_harness)

file(GLOB_RECURSE profiles RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
foreach(profile IN LISTS profiles)
  configure_file(${PROJECT_SOURCE_DIR}/${profile} ${LAYERBENCH_DATA_DIR}/${profile} COPYONLY)
endforeach()
