// SPDX-License-Identifier: GPL-2.0-only
/* The tracepoints' code. */
#include "connection.h"
#include "link.h"
#include "report.h"

#define CREATE_TRACE_POINTS
#include "trace.h"
