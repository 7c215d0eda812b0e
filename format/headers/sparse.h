#pragma once

#include "format/headers/halves.h"

#include <cusparse.h>
