// SPDX-License-Identifier: GPL-2.0-only
/* How a path's past sets the timers of its next link. Under conn->lock. */
#include "path.h"

/* Early enough for a ping to be repeated within DRBD's default ping-timeout. It becomes 268 ms. */
#define ACK_TIMEOUT msecs_to_jiffies(300)
#define MAX_ACK_DOUBLINGS 4U
#define LEAST_PATIENCE msecs_to_jiffies(300)
#define MTU_PATIENCE msecs_to_jiffies(100)
#define MAX_PROBATION_DOUBLINGS 6U
#define FLAP_MEMORY (2 * (HZ << MAX_PROBATION_DOUBLINGS))

void drdma_history_reset(struct drdma_history *history)
{
	*history = (struct drdma_history){};
}

/* The link was up. */
void drdma_history_link_lost(struct drdma_link *link)
{
	struct drdma_history *history = &link->path->history;

	history->lost = true;
	history->lost_at = jiffies;
	history->iwarp = drdma_endpoint_is_iwarp(&link->ep);
	history->mtu = link->mtu.used;
	history->latency = drdma_send_latency(link);
	if (link->sender.data_delivered)
		history->fruitless = 0;
	else if (link->sender.data_tried)
		history->fruitless++;
}

/* The path works again. Return: how long it has to stay so before it is trusted with data. */
unsigned long drdma_history_flapped(struct drdma_link *link)
{
	struct drdma_history *history = &link->path->history;
	unsigned int earlier = jiffies - history->flapped_at > FLAP_MEMORY ? 0 : history->flaps;

	history->flaps = min(earlier + 1, MAX_PROBATION_DOUBLINGS);
	history->flapped_at = jiffies;
	return earlier ? HZ << earlier : 0;
}

/*
 * The queue pair's timer, which is fixed when it connects. If the session cannot outlive
 * the link, its tries have to last. Otherwise they can be early, and are spaced out only when
 * the path has proved too slow for them.
 */
unsigned long drdma_history_ack_timeout(const struct drdma_link *link)
{
	if (!drdma_link_has_feature(link, DRDMA_FEATURE_RESUME))
		return link->conn->params.timeout / DRDMA_QP_TRIES;
	return ACK_TIMEOUT << min(link->path->history.fruitless, MAX_ACK_DOUBLINGS);
}

static bool is_recovering(const struct drdma_link *link)
{
	return link->session->resumable && link->path->history.lost;
}

/* TCP's retransmissions are as far apart as the outage is long. */
static unsigned long back_off(const struct drdma_history *history)
{
	return (jiffies - history->lost_at) / 8;
}

/*
 * The CM repeats a request only after 4 seconds, so a path that has lost its link gives up
 * early and asks anew. On iWARP, TCP repeats it. @last_step is how long the link's previous
 * state took, which tells how slow the machines are.
 * Return: how long the link may stay in its new state, or 0 for the usual time.
 */
unsigned long drdma_history_patience(const struct drdma_link *link, unsigned long last_step)
{
	const struct drdma_history *history = &link->path->history;

	if (!link->ep.active || !is_recovering(link) || history->iwarp)
		return 0;
	if (link->state == DRDMA_LINK_RESOLVING_ADDRESS || link->state == DRDMA_LINK_CONNECTING)
		return LEAST_PATIENCE + 4 * last_step + 2 * history->latency + back_off(history);
	/* While the streams wait, larger packets than have worked get only a brief trial. */
	if (link->state == DRDMA_LINK_CONNECTED && link->mtu.used > history->mtu &&
	    drdma_session_is_waiting(link->session))
		return MTU_PATIENCE + 2 * last_step;
	return 0;
}

/*
 * @link is dead. Return: true if its path is to retry sooner than usual; *@interval is then the
 * time from the start of this attempt to that of the next.
 */
bool drdma_history_retry_interval(const struct drdma_link *link, unsigned long *interval)
{
	if (!is_recovering(link) ||
	    (drdma_failure_is_refusal(&link->failure) && !drdma_session_is_waiting(link->session)))
		return false;
	*interval = min(DRDMA_QUICK_RECONNECT + back_off(&link->path->history),
			link->conn->params.connect_interval);
	return true;
}
