// Everything that float and double define alike.
#pragma once

#include "arc.h"
#include "common.h"
#include "exact.h"
#include "exponential.h"
#include "gamma.h"
#include "geometric.h"
#include "logarithm.h"
#include "power.h"
#include "root.h"
#include "trigonometric.h"
