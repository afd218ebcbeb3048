# Parsing and instantiating the same headers is most of a build. So the sources of
# a folder are compiled as one unit, and the names in their unnamed namespaces must differ.
option(LAYERBENCH_BATCHES "Compile the sources of a folder together, which halves a cold build" ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage) # It takes a batch's sources for headers.
endif()

# layerbench_sources(TARGET GLOB...)
# Adds the files that match to the target, in a batch for each folder.
function(layerbench_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LAYERBENCH_BATCHES} UNITY_BUILD_MODE GROUP)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME batch)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch})
  endforeach()
endfunction()
