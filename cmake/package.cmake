# `cmake --install` and the .deb. Installed or not, the parts lie in bin/, lib/ and share/.
install(TARGETS layerbench layerbench-server RUNTIME DESTINATION bin)
install(TARGETS supervisor layerbench-allocations
        RUNTIME DESTINATION lib/layerbench LIBRARY DESTINATION lib/layerbench)
install(DIRECTORY profiles DESTINATION share/layerbench)
install(DIRECTORY examples/rungs DESTINATION share/layerbench/examples)
install(DIRECTORY ${LAYERBENCH_DATA_DIR}/schemas DESTINATION share/layerbench)
foreach(folder bash-completion zsh fish man)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder} DESTINATION share)
endforeach()
install(DIRECTORY docs DESTINATION share/doc/layerbench)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/layerbench)

install(TARGETS layerbench_probe EXPORT layerbench ARCHIVE DESTINATION lib)
install(DIRECTORY probe DESTINATION include/layerbench FILES_MATCHING PATTERN *.hpp PATTERN shim EXCLUDE)
install(EXPORT layerbench NAMESPACE layerbench:: FILE layerbench-targets.cmake DESTINATION lib/cmake/layerbench)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(layerbench-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/layerbench-config.cmake ${PROJECT_BINARY_DIR}/layerbench-config-version.cmake
        DESTINATION lib/cmake/layerbench)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The layerbench project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Measures C++ HTTP servers, layer by layer")
set(CPACK_PACKAGE_DESCRIPTION "Shows what each layer of a server costs, and whether a change helped.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "wrk, strace, valgrind, linux-perf | linux-tools-generic, git")
include(CPack)
