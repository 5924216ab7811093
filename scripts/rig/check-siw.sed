# SPDX-License-Identifier: GPL-2.0-only
# Soft-iWARP's socket callbacks also run from a socket's backlog, with softirqs on.
# Lockdep reports their lock if a rejection crosses the peer's close, and then
# stops checking ours for the rest of the boot.
s/\(read_\(un\)\?lock\)(&sk->sk_callback_lock)/\1_bh(\&sk->sk_callback_lock)/
