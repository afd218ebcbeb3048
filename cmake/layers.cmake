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

# Under a sanitizer these are compiled as one unit with `config`, since they instantiate the same templates.
set(LAYERBENCH_UPPER_LAYERS analysis output subject load measure import)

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
  if(LAYERBENCH_SANITIZE AND name IN_LIST LAYERBENCH_UPPER_LAYERS AND TARGET layerbench_config)
    layerbench_folders(layerbench_config ${PROJECT_SOURCE_DIR}/${layer})
    add_library(layerbench_${name} ALIAS layerbench_config)
    return()
  endif()
  add_library(layerbench_${name} STATIC)
  layerbench_folders(layerbench_${name} ${PROJECT_SOURCE_DIR}/${layer})
  layerbench_layers_below(${layer} below)
  list(TRANSFORM below REPLACE "^(.*/)?([a-z]+)$" "layerbench_\\2")
  target_link_libraries(layerbench_${name} PUBLIC ${below})
endfunction()
