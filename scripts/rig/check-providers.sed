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

# Put Soft-iWARP's sockets in the namespace of its interface, so that a test can replicate from one.
s/rv = sock_create(\(.*\));/{ struct net_device *d = ib_device_get_netdev(id->device, 1); rv = d ? __sock_create(dev_net(d), \1, dev_net(d) != \&init_net) : -ENODEV; dev_put(d); }/

# A packet has Soft-RoCE's only reference to its queue pair, and a running task may consume
# it before the receiver has woken that task. So hold another meanwhile.
s/rxe_\(resp\|comp\)_queue_pkt(pkt->qp, skb);/{ struct rxe_qp *qp = pkt->qp; rxe_get(qp); rxe_\1_queue_pkt(qp, skb); rxe_put(qp); }/
