cmake_minimum_required(VERSION 3.18)
project(example CXX)
# CMake's HIP language needs ROCm, so the source is built as C++.
set_source_files_properties(kernel.hip PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -xc++)
include(example.cmake)
