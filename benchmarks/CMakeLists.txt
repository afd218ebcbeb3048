set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/specimens)

# The bundled servers again, with 1 KB of padding linked in ahead of their code.
add_executable(layerbench-server-padded padding.cpp $<TARGET_OBJECTS:layerbench_servers>)
target_link_libraries(layerbench-server-padded PRIVATE layerbench_servers)

add_executable(load load.cpp)
target_link_libraries(load PRIVATE test_support layerbench_harness)
