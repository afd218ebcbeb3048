layerbench_layer(loadgen)

# For a program that measures. The linker keeps the first copy of a template that several units have, and the
# generator must run its own, which are optimized.
function(layerbench_link_generator_first program)
  target_link_options(${program} PRIVATE $<TARGET_OBJECTS:layerbench_loadgen>)
endfunction()
