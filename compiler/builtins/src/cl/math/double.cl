// The math, common and geometric functions of double.
#define REAL_BITS 64
#include "functions.h"
