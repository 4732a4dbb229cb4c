#include "engine/digits.h"

int check_digit(int number) { return number % 7; }
