# Parsing and instantiating the same headers is most of a build. So the sources of
# a batch are compiled as one unit, and the names in their unnamed namespaces must differ.
option(LAYERBENCH_BATCHES "Compile related sources together, which halves a cold build" ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage) # It takes a batch's sources for headers.

  # GCC spends a fifth of a large unit collecting its garbage. Where memory allows, it is told to wait.
  cmake_host_system_information(RESULT host QUERY TOTAL_PHYSICAL_MEMORY NUMBER_OF_LOGICAL_CORES)
  list(JOIN host / mib_per_core)
  math(EXPR mib_per_core ${mib_per_core})
  if(mib_per_core GREATER 3000)
    add_compile_options(--param=ggc-min-heapsize=1500000)
  endif()
endif()

function(layerbench_batch target batch)
  if(LAYERBENCH_SANITIZE) # Nothing is measured or shipped from such a build, so a target is one batch.
    set(batch ${target})
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LAYERBENCH_BATCHES} UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${batch})
endfunction()

# layerbench_folders(TARGET FOLDER... [BATCH NAME])
# Adds the sources of each folder to the target. A folder is a batch of its own, unless one is named.
function(layerbench_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" BATCH "")
  foreach(folder IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(path ${folder} ABSOLUTE)
    file(GLOB sources CONFIGURE_DEPENDS ${path}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    get_filename_component(batch ${path} NAME)
    if(arg_BATCH)
      set(batch ${arg_BATCH})
    endif()
    layerbench_batch(${target} ${batch} ${sources})
  endforeach()
endfunction()
