#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The data tests, with LINBIT's transport on the node that writes.

LINBIT=a TEST_PREFIX=linbit_primary_
# shellcheck source=tools/testing/selftests/drbd_rdma/replication.sh
. "$(dirname "$0")/replication.sh"
