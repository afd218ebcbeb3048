layerbench_layer(loadgen)
