add_subdirectory(specimens)
