# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
complete -W --version drbd-rdma
