layerbench_layer(loadgen)
target_link_libraries(layerbench_loadgen PUBLIC Boost::json OpenSSL::SSL ${NGHTTP2})
