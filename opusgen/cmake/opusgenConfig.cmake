# find_package(opusgen) gives opusgen_add_headers() and opusgen_precompile().
# OPUSGEN_EXECUTABLE names another opusgen than the one found.
cmake_policy(PUSH)
cmake_policy(VERSION 3.18)

# This file stands in <prefix>/share/cmake/opusgen, and in the package below <prefix>/lib/python3.x/site-packages.
find_program(OPUSGEN_EXECUTABLE opusgen
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin")
if(NOT OPUSGEN_EXECUTABLE)
  set(opusgen_FOUND FALSE)
  set(opusgen_NOT_FOUND_MESSAGE "found no opusgen program; put it on PATH, or name it in OPUSGEN_EXECUTABLE")
endif()

option(OPUSGEN_PRECOMPILE "Precompile the leading includes of HIP sources" ON)

# opusgen_precompile(<target>...)
#
# Compiles the HIP sources of each target through `opusgen compile`. A launcher that is already set, such as ccache, stays.
function(opusgen_precompile)
  set(languages HIP)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")  # as hipcc is
    list(APPEND languages CXX)
  endif()
  foreach(target IN LISTS ARGN)
    foreach(language IN LISTS languages)
      get_target_property(launcher ${target} ${language}_COMPILER_LAUNCHER)
      if(OPUSGEN_PRECOMPILE AND NOT launcher)
        set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER "${OPUSGEN_EXECUTABLE}" compile)
      endif()
    endforeach()
  endforeach()
endfunction()

# opusgen_add_headers(<target> [ARCHS <arch>...] [SPECS <folder>...])
#
# Lets <target>, and whatever links to it, include <opus/opus.hpp>. A new name becomes an interface library.
# Any other target is also given to opusgen_precompile().
function(opusgen_add_headers target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "ARCHS;SPECS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "opusgen_add_headers: '${given_UNPARSED_ARGUMENTS}' follows neither ARCHS nor SPECS")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_opusgen")
  set(command "${OPUSGEN_EXECUTABLE}" build "--out=${folder}")
  foreach(archs IN LISTS given_ARCHS)
    string(REPLACE ";" "," archs "${archs}")
    list(APPEND command "--arch=${archs}")
  endforeach()
  foreach(specs IN LISTS given_SPECS)
    get_filename_component(specs "${specs}" ABSOLUTE)
    list(APPEND command "--specs=${specs}")
  endforeach()

  execute_process(COMMAND ${command} WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    RESULT_VARIABLE failed ERROR_VARIABLE errors OUTPUT_QUIET)
  if(failed)
    message(FATAL_ERROR "opusgen build failed:\n${errors}")
  endif()

  # Runs in every build, so that new tables count too. Unchanged headers keep their timestamps, and nothing recompiles.
  file(GLOB headers "${folder}/opus/*.hpp")
  add_custom_target(${target}_opusgen_build COMMAND ${command} BYPRODUCTS ${headers} VERBATIM)

  if(NOT TARGET ${target})
    add_library(${target} INTERFACE)
  endif()
  get_target_property(type ${target} TYPE)
  set(scope PUBLIC)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(scope INTERFACE)
  else()
    opusgen_precompile(${target})
  endif()
  target_include_directories(${target} BEFORE ${scope} "$<BUILD_INTERFACE:${folder}>")
  target_compile_features(${target} ${scope} cxx_std_17)
  add_dependencies(${target} ${target}_opusgen_build)
endfunction()

cmake_policy(POP)
