# The harness only starts, waits and reports, and compiles far sooner like this. The generator and the servers are
# not in this folder.
add_compile_options($<$<CONFIG:Release>:-O1>)

foreach(layer model system config output subject load import commands)
  layerbench_layer(harness/${layer})
endforeach()
layerbench_layer(harness/analysis analysis/*/*.cpp)
layerbench_layer(harness/measure measure/*/*.cpp)
target_link_libraries(layerbench_model PUBLIC Boost::json)
target_link_libraries(layerbench_system PUBLIC ${LIBDW} ${LIBELF} ${LIBIBERTY})
target_include_directories(layerbench_system SYSTEM PRIVATE ${LIBIBERTY_HEADERS})
target_link_libraries(layerbench_config PRIVATE tomlplusplus::tomlplusplus ${YAML_CPP})
target_link_libraries(layerbench_import PRIVATE LibArchive::LibArchive ${YAML_CPP})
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

set(commit_source ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(name_commit ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_source}
  -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake BYPRODUCTS ${commit_source} VERBATIM)
target_sources(layerbench_system PRIVATE ${commit_source})
set_property(SOURCE ${commit_source} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(layerbench_system name_commit)

add_executable(layerbench commands/program/main.cpp)
target_link_libraries(layerbench PRIVATE layerbench_commands)

add_custom_command(TARGET layerbench POST_BUILD VERBATIM
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/write-descriptions $<TARGET_FILE:layerbench> ${PROJECT_BINARY_DIR}/share)

file(GLOB_RECURSE profiles RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml
  ${PROJECT_SOURCE_DIR}/examples/rungs/*.cpp)
foreach(profile IN LISTS profiles)
  configure_file(${PROJECT_SOURCE_DIR}/${profile} ${LAYERBENCH_DATA_DIR}/${profile} COPYONLY)
endforeach()
