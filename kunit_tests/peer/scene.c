// SPDX-License-Identifier: GPL-2.0-only
/* The fixture of the suites that have a scripted peer, and what each case has to leave intact. */
#include <linux/bvec.h>
#include <linux/module.h>
#include <net/net_namespace.h>

#include "scene.h"

#define SESSION_SIZE (DRDMA_NR_STREAMS * STREAM_SIZE)
/* Well below the 6 seconds for which the fabric retries */
#define PROMPTLY (3 * HZ)

unsigned int drdma_test_seed = DEFAULT_SEED;
module_param_named(seed, drdma_test_seed, uint, 0444);
MODULE_PARM_DESC(seed, "Seed of the streams' bytes");

struct sockaddr_in fresh_address(void)
{
	static u16 port = 24000;

	return loopback_address(port++);
}

static void control_data(void *owner, const void *bytes, size_t len)
{
	struct end *end = owner;
	size_t position = atomic_read(&end->control_read);

	if (position + len > STREAM_SIZE ||
	    memcmp(bytes, end->bytes + DRDMA_CONTROL * STREAM_SIZE + position, len))
		end->control_differs = true;
	atomic_set_release(&end->control_read, position + len);
}

static void broken(void *owner)
{
	struct end *end = owner;

	atomic_inc(&end->breaks);
}

static const struct drdma_conn_ops ops = { DRDMA_SERVICE_DRBD9, control_data, .broken = broken };

static void destroy_conn(void *conn)
{
	drdma_conn_destroy(conn);
}

static void create_end(struct kunit *test, struct end *end, const u8 *bytes,
		       struct sockaddr_in local, struct sockaddr_in peer)
{
	struct drdma_params patient = { .linger = PATIENCE };

	end->bytes = bytes;
	end->conn = drdma_conn_create(&ops, end);
	KUNIT_ASSERT_NOT_NULL(test, end->conn);
	defer(test, destroy_conn, end->conn);
	drdma_conn_configure(end->conn, &patient);
	end->path = drdma_path_add(end->conn, &init_net, (struct sockaddr *)&local,
				   (struct sockaddr *)&peer, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->path);
}

/* Write the stream's next bytes. */
ssize_t end_write(struct end *end, enum drdma_stream_id id, size_t len, unsigned int flags,
		  long timeout)
{
	struct iov_iter from;
	struct bio_vec bvec;
	ssize_t ret;

	bvec_set_virt(&bvec, (void *)end->bytes + id * STREAM_SIZE + end->written[id], len);
	iov_iter_bvec(&from, ITER_SOURCE, &bvec, 1, len);
	ret = drdma_write(end->conn, id, &from, flags, timeout);
	if (ret > 0)
		end->written[id] += ret;
	return ret;
}

/* As drdma_read() with DRDMA_READ_ALL. What it gets has to be the stream's next bytes. */
ssize_t end_read(struct kunit *test, struct end *end, size_t len, long timeout)
{
	struct scene *scene = test->priv;
	struct kvec kvec = { scene->buffer, len };
	struct iov_iter to;
	ssize_t ret;

	iov_iter_kvec(&to, ITER_DEST, &kvec, 1, len);
	ret = drdma_read(end->conn, &to, DRDMA_READ_ALL, timeout);
	if (ret > 0) {
		KUNIT_ASSERT_EQ_MSG(test, memcmp(scene->buffer, end->bytes + end->read, ret), 0,
				    "wrong bytes behind %zu", end->read);
		end->read += ret;
	}
	return ret;
}

/* The stream delivers its first @total bytes, and has no more for now. */
void assert_gets(struct kunit *test, struct end *end, enum drdma_stream_id id, size_t total)
{
	if (id == DRDMA_DATA) {
		end_read(test, end, total - end->read, PATIENCE);
		end_read(test, end, 1, 0);
		KUNIT_ASSERT_EQ(test, end->read, total);
	} else {
		ASSERT_EVENTUALLY(test, atomic_read_acquire(&end->control_read) >= total);
		KUNIT_ASSERT_EQ(test, atomic_read(&end->control_read), total);
		KUNIT_ASSERT_FALSE(test, end->control_differs);
	}
}

/* For each step of the victim's connecting. The peer never acks END, so closing does not linger. */
void scene_set_deadline(struct scene *scene, unsigned long deadline)
{
	struct drdma_params params = {
		.send_buffer = SEND_BUFFER,
		.connect_interval = deadline,
		.linger = 1,
	};

	drdma_conn_configure(scene->victim.conn, &params);
}

int scene_create(struct kunit *test, bool share_listener)
{
	struct scene *scene = test_alloc(test, sizeof(*scene));
	struct sockaddr_in near = fresh_address(), far = fresh_address();
	const u8 *bytes;
	unsigned int i;

	log_begin();
	test->priv = scene;
	scene->pattern = test_pattern(test, test_rng(test));
	scene->buffer = page_address(test_pages(test, STREAM_SIZE));
	scene->victim_address = share_listener ? near : fresh_address();
	scene->peer_address = fresh_address();

	/* Every session has other bytes, so that none can pass for another's. */
	bytes = page_address(scene->pattern);
	create_end(test, &scene->bystanders[0], bytes, near, far);
	create_end(test, &scene->bystanders[1], bytes, far, near);
	create_end(test, &scene->victim, bytes + SESSION_SIZE, scene->victim_address,
		   scene->peer_address);
	scene_set_deadline(scene, PATIENCE);
	scene->script = script_create(test, scene->victim.bytes);

	for (i = 0; i < 2; i++)
		KUNIT_ASSERT_EQ(test, drdma_conn_open(scene->bystanders[i].conn), 0);
	for (i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ(test, drdma_conn_wait(scene->bystanders[i].conn, PATIENCE), 0);
		drdma_start_control(scene->bystanders[i].conn);
	}
	return 0;
}

int scene_init(struct kunit *test)
{
	return scene_create(test, true);
}

void scene_open(struct kunit *test)
{
	struct scene *scene = test->priv;

	if (scene->peer_listens)
		peer_listen(test, scene->script->peer, scene->peer_address);
	KUNIT_ASSERT_EQ(test, drdma_conn_open(scene->victim.conn), 0);
}

/* Connect the queue pairs, with @hello as the peer's request or reply. */
void scene_shake_hands(struct kunit *test, const void *hello, u8 len)
{
	struct scene *scene = test->priv;
	struct peer *peer = scene->script->peer;

	if (scene->peer_listens)
		peer_accept(test, peer, hello, len);
	else
		KUNIT_ASSERT_TRUE(test, peer_connect(test, peer, scene->peer_address,
						     scene->victim_address, hello, len));
	KUNIT_ASSERT_EQ(test, script_engine_hello(test, scene->script)->reject_reason, 0);
}

/* Bring the victim up, by the rules. */
struct script *scene_connected(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct drdma_wire_hello hello = script_hello(scene->peer_address);

	scene_open(test);
	scene_shake_hands(test, &hello, sizeof(hello));
	script_greet(test, scene->script, !scene->peer_listens);
	KUNIT_ASSERT_EQ(test, drdma_conn_wait(scene->victim.conn, PATIENCE), 0);
	drdma_start_control(scene->victim.conn);
	return scene->script;
}

static void assert_bystanders_carry_bytes(struct kunit *test, struct scene *scene)
{
	unsigned int i, id;

	for (i = 0; i < 2; i++) {
		struct end *from = &scene->bystanders[i], *to = &scene->bystanders[!i];

		for (id = 0; id < DRDMA_NR_STREAMS; id++) {
			KUNIT_ASSERT_EQ(test, end_write(from, id, CHUNK, 0, PATIENCE), CHUNK);
			assert_gets(test, to, id, from->written[id]);
		}
		KUNIT_ASSERT_EQ(test, atomic_read(&from->breaks), 0);
	}
}

static void assert_victim_closes(struct kunit *test, struct scene *scene)
{
	unsigned long began = jiffies;

	drdma_conn_close(scene->victim.conn);
	KUNIT_EXPECT_LT(test, jiffies - began, PROMPTLY);
	KUNIT_EXPECT_FALSE(test, scene->victim.control_differs);
	KUNIT_EXPECT_EQ_MSG(test, page_count(scene->pattern), 1, "written pages are still held");
}

static void assert_victim_starts_afresh(struct kunit *test, struct scene *scene)
{
	struct end *victim = &scene->victim;
	struct script *script;
	unsigned int id;

	*victim = (struct end){ victim->conn, victim->path, victim->bytes + SESSION_SIZE };
	scene_set_deadline(scene, PATIENCE);
	peer_destroy(test, scene->script->peer);
	scene->script = script_create(test, victim->bytes);
	script = scene_connected(test);
	for (id = 0; id < DRDMA_NR_STREAMS; id++) {
		script_send(test, script, id, 0, 0);
		assert_gets(test, victim, id, CHUNK);
		KUNIT_ASSERT_EQ(test, end_write(victim, id, CHUNK, 0, PATIENCE), CHUNK);
		ASSERT_EVENTUALLY(test, script_poll(test, script)->streams[id].len == CHUNK);
	}
}

/*
 * The end of every case: what the peer did has cost no more than its link, and
 * has been logged in one line that names @cause, or if that is NULL, in none.
 */
void scene_finish(struct kunit *test, const char *cause)
{
	struct scene *scene = test->priv;

	if (cause)
		ASSERT_EVENTUALLY(test, log_lines());
	assert_bystanders_carry_bytes(test, scene);
	assert_victim_closes(test, scene);
	assert_victim_starts_afresh(test, scene);
	assert_victim_closes(test, scene);
	assert_bystanders_carry_bytes(test, scene);
	log_expect(test, cause);
}

MODULE_DESCRIPTION("KUnit tests of drbd_rdma against a scripted peer that breaks the rules");
MODULE_LICENSE("GPL");
