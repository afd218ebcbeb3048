foreach(layer model system config output subject load import commands)
  layerbench_layer(harness/${layer})
endforeach()
layerbench_layer(harness/analysis analysis/*/*.cpp)
layerbench_layer(harness/measure measure/*/*.cpp)
target_link_libraries(layerbench_model PUBLIC Boost::json)
target_link_libraries(layerbench_config PRIVATE tomlplusplus::tomlplusplus)
target_link_libraries(layerbench_commands PRIVATE CLI11::CLI11)

# On its own, so that a test can link another table in its place.
set_property(SOURCE model/metrics.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(supervisor system/supervisor/main.cpp system/procfs.cpp)
set_target_properties(supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LAYERBENCH_HELPER_DIR})
add_dependencies(layerbench_system supervisor layerbench-allocations)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
target_compile_definitions(layerbench_system PRIVATE
  LAYERBENCH_VERSION="${PROJECT_VERSION}"
  LAYERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LAYERBENCH_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")

add_executable(layerbench commands/program/main.cpp)
target_link_libraries(layerbench PRIVATE layerbench_commands)

file(GLOB_RECURSE profiles RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
foreach(profile IN LISTS profiles)
  configure_file(${PROJECT_SOURCE_DIR}/${profile} ${LAYERBENCH_DATA_DIR}/${profile} COPYONLY)
endforeach()
