# No request passes through the harness's own code, so it is built for a short wait: without optimization,
# but for the layers that resample verdicts, that poll /proc between slices, and that read long logs.
add_compile_options($<$<CONFIG:Release>:-O0>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-ffold-simple-inlines) # No function is made of std::move and its like.
endif()

foreach(layer IN LISTS LAYERBENCH_LAYERS)
  if(layer MATCHES "^harness/")
    layerbench_layer(${layer})
  endif()
endforeach()
target_link_libraries(layerbench_model PUBLIC Boost::json)
target_link_libraries(layerbench_config PRIVATE tomlplusplus::tomlplusplus)
set(commands_library layerbench_commands)
if(LAYERBENCH_JOINED_LAYERS)
  set(commands_library layerbench_config)
endif()
target_link_libraries(${commands_library} PRIVATE CLI11::CLI11)

# On its own, so that a test can link another table in its place.
set_property(SOURCE model/metrics.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(supervisor system/supervisor/main.cpp system/procfs.cpp)
layerbench_batch(supervisor system system/supervisor/main.cpp)
set_target_properties(supervisor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${LAYERBENCH_HELPER_DIR})
add_dependencies(layerbench_system supervisor layerbench-allocations)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
target_compile_definitions(layerbench_system PRIVATE
  LAYERBENCH_VERSION="${PROJECT_VERSION}"
  LAYERBENCH_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LAYERBENCH_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")

# The linker keeps the first copy of a template that several units have. So programs take the optimized
# layers first, or the generator would run the harness's unoptimized copies.
if(NOT LAYERBENCH_SANITIZE)
  foreach(layer analysis system import)
    target_compile_options(layerbench_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
  foreach(layer loadgen analysis system import)
    target_link_options(${commands_library} INTERFACE $<TARGET_OBJECTS:layerbench_${layer}>)
  endforeach()
  if(LAYERBENCH_JOIN_LAYERS)
    # The layers that joined it use these.
    target_link_libraries(layerbench_config PUBLIC layerbench_analysis layerbench_import)
  endif()
endif()

add_executable(layerbench commands/program/main.cpp)
target_link_libraries(layerbench PRIVATE layerbench_commands)

file(GLOB_RECURSE profiles RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/profiles/*.toml)
foreach(profile IN LISTS profiles)
  configure_file(${PROJECT_SOURCE_DIR}/${profile} ${LAYERBENCH_DATA_DIR}/${profile} COPYONLY)
endforeach()
