// Turns CUPTI's callbacks into entries to and exits from calls.
#pragma once

#include "cupti/library.h"

CUptiResult callbacks_subscribe(void);

// Switches on every runtime and driver callback but those of trivial calls.
CUptiResult callbacks_enable(void);
