# The layers, from the bottom up. Each is one library, and may include only those listed before it.
set(LAYERBENCH_LAYERS
  base probe servers loadgen
  harness/model harness/system harness/config harness/analysis harness/output
  harness/subject harness/load harness/measure harness/import harness/commands)

# What a layer may not include although it lies below. The probe is built into other people's
# projects alone, the harness knows the servers only as commands, and analysis and output are pure.
set(LAYERBENCH_BARRED_probe base)
set(LAYERBENCH_BARRED_harness/analysis harness/system harness/config)
set(LAYERBENCH_BARRED_harness/output harness/system harness/config)
set(LAYERBENCH_BARRED_harness/import harness/subject harness/load harness/measure)

# Sets `result` to the other layers that `layer` may include.
function(layerbench_layers_below layer result)
  list(FIND LAYERBENCH_LAYERS ${layer} place)
  list(SUBLIST LAYERBENCH_LAYERS 0 ${place} below)
  list(REMOVE_ITEM below servers ${LAYERBENCH_BARRED_${layer}})
  set(${result} ${below} PARENT_SCOPE)
endfunction()

# Makes the library layerbench_NAME from the sources of the layer's folder and any further ones, and links
# it with the layers that it may include.
function(layerbench_layer layer)
  get_filename_component(name ${layer} NAME)
  add_library(layerbench_${name} STATIC)
  layerbench_sources(layerbench_${name} ${PROJECT_SOURCE_DIR}/${layer}/*.cpp ${ARGN})
  layerbench_layers_below(${layer} below)
  list(TRANSFORM below REPLACE "^(.*/)?([a-z]+)$" "layerbench_\\2")
  target_link_libraries(layerbench_${name} PUBLIC ${below})
endfunction()
