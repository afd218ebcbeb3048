set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(runner runner.cpp)
target_link_libraries(runner PRIVATE layerbench::probe)
