find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(shop_tests cart_test.cpp label_test.cpp)
target_link_libraries(shop_tests shop GTest::gtest_main)
gtest_discover_tests(shop_tests WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
