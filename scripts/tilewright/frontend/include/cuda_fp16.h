#pragma once
#include <tilewright_halves.h>

TW_HALVES(__half, __half2, _Float16, double, half)
typedef __half half;
typedef __half2 half2;
