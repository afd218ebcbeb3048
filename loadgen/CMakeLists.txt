layerbench_layer(loadgen)
target_link_libraries(layerbench_loadgen PUBLIC Boost::json OpenSSL::SSL ${NGHTTP2}
  PRIVATE Boost::url ZLIB::ZLIB ${BROTLI_DECODER} ${ZSTD})
target_include_directories(layerbench_loadgen SYSTEM PRIVATE ${PROTOZERO})
