#pragma once

#ifdef __cplusplus
extern "C"
#endif
int check_digit(int number);
