set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/specimens)

# The bundled servers again, with 1 KB of padding linked in ahead of their code.
add_executable(layerbench-server-padded padding.cpp $<TARGET_OBJECTS:layerbench_servers>)
target_link_libraries(layerbench-server-padded PRIVATE layerbench_servers)

add_executable(load load.cpp)
target_link_libraries(load PRIVATE harness_support)

add_executable(uring uring.cpp)
target_compile_options(uring PRIVATE -O3)
find_library(URING uring REQUIRED)
target_link_libraries(uring PRIVATE layerbench_loadgen ${URING})

# Beast's larger example. It takes a while to compile, so the benchmark that needs it builds it.
get_filename_component(examples ${BEAST_EXAMPLE}/../../../.. ABSOLUTE)
add_executable(advanced_server EXCLUDE_FROM_ALL ${examples}/advanced/server/advanced_server.cpp)
target_compile_options(advanced_server PRIVATE -O3 -DNDEBUG -w)
target_link_libraries(advanced_server PRIVATE Boost::headers Threads::Threads)

find_package(benchmark REQUIRED)
add_library(context_compiled_out OBJECT context.cpp)
target_compile_definitions(context_compiled_out PRIVATE LAYERBENCH_PROBE_DISABLED)
target_link_libraries(context_compiled_out PRIVATE layerbench::probe benchmark::benchmark)
add_executable(probe-benchmarks context.cpp tracker.cpp ${PROJECT_SOURCE_DIR}/tests/support/counting_new.cpp)
target_link_libraries(probe-benchmarks PRIVATE
  context_compiled_out layerbench::probe Boost::headers benchmark::benchmark_main)
# At under a nanosecond an iteration, where a loop happens to lie would decide its time.
set_source_files_properties(context.cpp tracker.cpp PROPERTIES
  COMPILE_OPTIONS "-falign-loops=64;$<$<CXX_COMPILER_ID:GNU>:-falign-jumps=64>")
