// SPDX-License-Identifier: GPL-2.0-only
/* The state of connections as text: one line for each, and one for each path. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include "connection.h"
#include "debugfs.h"
#include "device.h"
#include "framing.h"
#include "link.h"
#include "path.h"

static DEFINE_MUTEX(connections_lock); /* precedes conn->lock */
static LIST_HEAD(connections);
static struct dentry *directory;

static void show_path(struct drdma_path *path, struct seq_file *m)
{
	struct drdma_link *link = path->link;

	seq_printf(m, "  path local:%pISpc peer:%pISpc link:%s", &path->local, &path->peer,
		   link ? drdma_link_state_name(link->state) : "none");
	/* Only then is the link's device sure to be there. */
	if (link && link->state == DRDMA_LINK_UP) {
		seq_printf(m, " protocol:%s device:%s vector:%u", link->framing->name,
			   link->device->ib->name, link->vector);
		seq_printf(m, " frame-size:%u receives:%u max-receives:%u", link->frame_size,
			   link->nr_buffers, link->max_buffers);
		seq_printf(m, " slots:%u", link->nr_slots);
		seq_printf(m, " credits:%u data-depth:%u usable:%s bytes-sent:%llu",
			   link->framing->credits(link), link->data_depth,
			   str_yes_no(path->conn->usable_links & link->bit),
			   link->traffic.bytes_sent);
	}
	seq_putc(m, '\n');
}

/* Does not sleep, and may run beside anything but drdma_conn_destroy(). */
void drdma_conn_show(struct drdma_conn *conn, struct seq_file *m)
{
	static const char *const state_names[] = {
		[DRDMA_CONN_CLOSED] = "closed",
		[DRDMA_CONN_OPENING] = "opening",
		[DRDMA_CONN_UP] = "up",
		[DRDMA_CONN_BROKEN] = "broken",
	};
	struct drdma_counters *counters = &conn->counters;
	struct drdma_levels levels;
	struct drdma_path *path;

	spin_lock_bh(&conn->lock);
	drdma_conn_levels_locked(conn, &levels);
	seq_printf(m, "connection state:%s send-buffer:%u queued:%u unread:%u rings:%s\n",
		   state_names[conn->state], levels.limit, levels.queued, levels.unread,
		   conn->was_up && conn->rings_grown ? "grown" : "least");
	if (conn->was_up && !drdma_conn_is_socket(conn))
		seq_printf(m, "  control send-buffer:%u window:%u\n",
			   conn->streams[DRDMA_CONTROL].out.limit,
			   conn->streams[DRDMA_CONTROL].in.window);
	seq_printf(m, "  sent bytes:%llu frames:%llu resent:%llu doorbells:%llu pages-spliced:%llu",
		   counters->bytes_sent, counters->frames_sent, counters->frames_resent,
		   counters->doorbells, counters->pages_spliced);
	seq_printf(m, " completions:%llu copied:%llu\n", counters->send_completions,
		   counters->copied_sending);
	seq_printf(m, "  received bytes:%llu frames:%llu pages-handed-over:%llu flushed:%llu",
		   counters->bytes_received, counters->frames_received, counters->pages_handed_over,
		   counters->receives_flushed);
	seq_printf(m, " copied:%llu\n", counters->copied_receiving);
	list_for_each_entry(path, &conn->paths, node)
		show_path(path, m);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_conn_show);

static int connections_show(struct seq_file *m, void *unused)
{
	struct drdma_conn *conn;

	mutex_lock(&connections_lock);
	list_for_each_entry(conn, &connections, debugfs_node)
		drdma_conn_show(conn, m);
	mutex_unlock(&connections_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(connections);

void drdma_debugfs_add(struct drdma_conn *conn)
{
	mutex_lock(&connections_lock);
	list_add_tail(&conn->debugfs_node, &connections);
	mutex_unlock(&connections_lock);
}

void drdma_debugfs_remove(struct drdma_conn *conn)
{
	mutex_lock(&connections_lock);
	list_del(&conn->debugfs_node);
	mutex_unlock(&connections_lock);
}

void __init drdma_debugfs_init(void)
{
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("connections", 0400, directory, NULL, &connections_fops);
}

void drdma_debugfs_exit(void)
{
	debugfs_remove(directory);
}
