cmake_minimum_required(VERSION 3.21)
project(shop CXX)

add_library(shop src/cart.cpp src/label.cpp src/price.cpp)
target_include_directories(shop PUBLIC include)

add_executable(till src/till.cpp)
target_link_libraries(till shop)

enable_testing()
add_subdirectory(tests)
