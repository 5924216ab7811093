/* SPDX-License-Identifier: GPL-2.0-only */
/* What the engine writes to the kernel's log. */
#ifndef DRDMA_TEST_LOG_H
#define DRDMA_TEST_LOG_H

#include <kunit/test.h>

int log_attach(struct kunit_suite *suite);
void log_detach(struct kunit_suite *suite);

void log_begin(void);
unsigned int log_lines(void);
void log_expect(struct kunit *test, const char *cause);

#endif
