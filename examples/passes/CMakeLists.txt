cmake_minimum_required(VERSION 3.25)
project(MyPasses CXX)

find_package(Baton 0.1 REQUIRED)
add_executable(my_passes my_passes.cpp)
target_link_libraries(my_passes PRIVATE Baton::project)
