# Writes OUTPUT, a source that names the commit which ROOT is at. It is left untouched if that is the same.
cmake_policy(VERSION 3.24)
set(commit "$Format:%h$") # git archive fills this in.
if(commit MATCHES "Format")
  set(commit "")
  if(EXISTS ${ROOT}/.git)
    execute_process(COMMAND git describe --always --dirty --exclude=* WORKING_DIRECTORY ${ROOT}
                    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "namespace layerbench { const char* built_commit() { return \"@commit@\"; } }\n" @ONLY)
