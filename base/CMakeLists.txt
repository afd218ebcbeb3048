layerbench_layer(base)
target_link_libraries(layerbench_base PUBLIC fmt::fmt Threads::Threads layerbench_sanitizers)
