# The library that servers link. It needs only the standard library and Linux.
add_library(layerbench_probe STATIC)
add_library(layerbench::probe ALIAS layerbench_probe)
layerbench_sources(layerbench_probe *.cpp tracker/*.cpp export/*.cpp)
target_compile_features(layerbench_probe PUBLIC cxx_std_20)
target_link_libraries(layerbench_probe PUBLIC Threads::Threads )
set_target_properties(layerbench_probe PROPERTIES EXPORT_NAME probe POSITION_INDEPENDENT_CODE ON)
target_compile_options(layerbench_probe PRIVATE -fno-semantic-interposition) # Or nothing is inlined.

# Users write <layerbench/probe/...>, whether it is installed or built beside them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/layerbench)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/layerbench/probe SYMBOLIC)
target_include_directories(layerbench_probe INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>)
