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

# Layers that are compiled as one unit with `config`, since they instantiate the same templates.
option(LAYERBENCH_JOIN_LAYERS "Compile the harness's unoptimized layers as one unit, which takes 3.5 GB" OFF)
if(LAYERBENCH_SANITIZE)
  set(LAYERBENCH_JOINED_LAYERS analysis output subject load measure import commands)
elseif(LAYERBENCH_JOIN_LAYERS)
  set(LAYERBENCH_JOINED_LAYERS output subject load measure commands)
endif()

# Sets `result` to the other layers that `layer` may include.
function(layerbench_layers_below layer result)
  list(FIND LAYERBENCH_LAYERS ${layer} place)
  list(SUBLIST LAYERBENCH_LAYERS 0 ${place} below)
  list(REMOVE_ITEM below servers ${LAYERBENCH_BARRED_${layer}})
  set(${result} ${below} PARENT_SCOPE)
endfunction()

# Makes the library layerbench_NAME from the sources of the layer's folder, and links it with the
# layers that it may include.
function(layerbench_layer layer)
  get_filename_component(name ${layer} NAME)
  if(name IN_LIST LAYERBENCH_JOINED_LAYERS)
    layerbench_folders(layerbench_config ${PROJECT_SOURCE_DIR}/${layer} BATCH config)
    add_library(layerbench_${name} ALIAS layerbench_config)
    return()
  endif()
  add_library(layerbench_${name} STATIC)
  layerbench_folders(layerbench_${name} ${PROJECT_SOURCE_DIR}/${layer})
  layerbench_layers_below(${layer} below)
  list(TRANSFORM below REPLACE "^(.*/)?([a-z]+)$" "layerbench_\\2")
  target_link_libraries(layerbench_${name} PUBLIC ${below})
endfunction()
