# SPDX-License-Identifier: GPL-2.0-only
# Soft-iWARP's socket callbacks also run from a socket's backlog, with softirqs on.
# Lockdep reports their lock if a rejection crosses the peer's close, and then
# stops checking ours for the rest of the boot.
s/\(read_\(un\)\?lock\)(&sk->sk_callback_lock)/\1_bh(\&sk->sk_callback_lock)/

# siw_connect() holds no reference when it frees the endpoint for the worker, which
# may have a rejection to handle and release it. So wake that worker under the lock.
/^static void siw_cep_set_free(.*)$/,/^}/ {
	/wake_up(&cep->waitq);/d
	s/cep->in_use = 0;/& wake_up(\&cep->waitq);/
}
