add_library(layerbench_loadgen STATIC
  endpoint.cpp reply_parser.cpp histogram.cpp workload.cpp fetch.cpp worker.cpp generator.cpp wrk.cpp)
target_link_libraries(layerbench_loadgen PUBLIC fmt::fmt Threads::Threads layerbench_sanitizers)
