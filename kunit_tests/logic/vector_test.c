// SPDX-License-Identifier: GPL-2.0-only
/* The choice of completion vectors. */
#include "verbs/vector.h"
#include "../support.h"

#define MAX_VECTORS 64U
#define MAX_CLAIMS (2 * MAX_VECTORS + 1)

struct nic {
	struct drdma_vectors vectors;
	struct drdma_vector_claim claims[MAX_CLAIMS];
	unsigned int nr_claims;
	struct drdma_vector_hint hint;
	unsigned int load[MAX_VECTORS]; /* counted apart from the engine's */
};

static void destroy_vectors(void *vectors)
{
	drdma_vectors_destroy(vectors);
}

static int create_nic(struct kunit *test)
{
	struct nic *nic = test_alloc(test, sizeof(*nic));

	defer(test, destroy_vectors, &nic->vectors);
	test->priv = nic;
	return 0;
}

static struct nic *reset(struct kunit *test, unsigned int count)
{
	struct nic *nic = test->priv;

	drdma_vectors_destroy(&nic->vectors);
	memset(nic, 0, sizeof(*nic));
	nic->hint.numa_node = NUMA_NO_NODE;
	KUNIT_ASSERT_EQ(test, drdma_vectors_init(&nic->vectors, count), 0);
	return nic;
}

static unsigned int claim(struct nic *nic, u16 port, bool shared, unsigned int cpus)
{
	struct drdma_vector_claim *new = &nic->claims[nic->nr_claims++];

	*new = (struct drdma_vector_claim){ .port = port, .shared = shared };
	nic->hint.cpus = cpus;
	drdma_vector_claim(&nic->vectors, new, &nic->hint);
	return new->vector;
}

/* Loads differ by at most one for as long as each addition goes to a lightest vector. */
static void assert_balanced(struct kunit *test, unsigned int vector, unsigned int usable)
{
	struct nic *nic = test->priv;
	unsigned int i;

	KUNIT_ASSERT_LT(test, vector, usable);
	nic->load[vector]++;
	for (i = 0; i < usable; i++)
		KUNIT_ASSERT_LE_MSG(test, nic->load[vector], nic->load[i] + 1,
				    "vectors %u and %u of %u, after %u claims", vector, i, usable,
				    nic->nr_claims);
}

static const unsigned int strides[] = { 1, 2, 4, 8, 100 };

static void describe_stride(const unsigned int *stride, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "stride %u", *stride);
}

KUNIT_ARRAY_PARAM(stride, strides, describe_stride);

static void strided_ports_are_balanced(struct kunit *test)
{
	const unsigned int *stride = test->param_value;
	unsigned int count, i;

	for (count = 1; count <= MAX_VECTORS; count++) {
		struct nic *nic = reset(test, count);

		for (i = 0; i < 2 * count + 1; i++)
			assert_balanced(test, claim(nic, 7789 + i * *stride, false, 64), count);
	}
}

static void any_ports_are_balanced_over_the_online_cpus(struct kunit *test)
{
	struct rnd_state *rng = test_rng(test);
	unsigned int count, i;

	for (count = 1; count <= MAX_VECTORS; count++) {
		unsigned int cpus = 1 + below(rng, MAX_VECTORS);
		struct nic *nic = reset(test, count);

		for (i = 0; i < MAX_CLAIMS; i++)
			assert_balanced(test, claim(nic, random_size(rng, U16_MAX), false, cpus),
					min(count, cpus));
	}
}

static void search_starts_at_the_port(struct kunit *test)
{
	struct nic *nic = reset(test, 8);

	KUNIT_EXPECT_EQ(test, claim(nic, 7006, false, 8), 6);
	KUNIT_EXPECT_EQ(test, claim(nic, 7006, false, 8), 7);
	KUNIT_EXPECT_EQ(test, claim(nic, 7014, false, 8), 0);
	KUNIT_EXPECT_EQ(test, claim(reset(test, 8), 7006, false, 3), 7006 % 3);
	KUNIT_EXPECT_EQ(test, claim(reset(test, 0), 7006, false, 8), 0);
}

/* Counted twice, DRBD 8.4's busy data sockets would take every second vector. */
static void sockets_of_one_port_count_once(struct kunit *test)
{
	unsigned int count, i, vector;

	for (count = 1; count <= MAX_VECTORS; count++) {
		struct nic *nic = reset(test, count);

		for (i = 0; i < count; i++) {
			vector = claim(nic, 7000 + 2 * i, true, 64);
			assert_balanced(test, vector, count);
			KUNIT_ASSERT_EQ(test, claim(nic, 7000 + 2 * i, true, 64), vector);
			KUNIT_ASSERT_EQ(test, nic->vectors.load[vector], 1);
		}
	}
}

static void only_shared_claims_share(struct kunit *test)
{
	struct nic *nic = reset(test, 4);

	KUNIT_EXPECT_EQ(test, claim(nic, 7000, false, 4), 0);
	KUNIT_EXPECT_EQ(test, claim(nic, 7000, true, 4), 1);
	KUNIT_EXPECT_EQ(test, claim(nic, 7000, false, 4), 2);
	KUNIT_EXPECT_EQ(test, claim(nic, 7000, true, 4), 1);
}

static void last_release_frees_the_vector(struct kunit *test)
{
	struct nic *nic = reset(test, 4);
	unsigned int i;

	for (i = 0; i < 8; i++)
		claim(nic, 7000 + i / 2, true, 4);
	drdma_vector_release(&nic->vectors, &nic->claims[4]);
	KUNIT_EXPECT_EQ(test, nic->vectors.load[2], 1);
	drdma_vector_release(&nic->vectors, &nic->claims[5]);
	KUNIT_EXPECT_EQ(test, claim(nic, 8000, false, 4), 2);
	drdma_vector_release(&nic->vectors, &nic->claims[8]);
	KUNIT_EXPECT_EQ(test, nic->vectors.load[2], 0);
}

static void only_allowed_vectors_are_taken_while_one_is_usable(struct kunit *test)
{
	static const unsigned long allowed[16] = { BIT(2) | BIT(5) | BIT(40) };
	struct nic *nic = reset(test, 8);

	nic->hint.allowed = allowed;
	KUNIT_EXPECT_EQ(test, claim(nic, 7003, false, 8), 5);
	KUNIT_EXPECT_EQ(test, claim(nic, 7003, false, 8), 2);
	KUNIT_EXPECT_EQ(test, claim(nic, 7000, false, 8), 2);
	KUNIT_EXPECT_EQ(test, claim(nic, 7003, false, 4), 2);
	KUNIT_EXPECT_EQ(test, claim(nic, 7003, false, 2), 1);
}

static void near_vectors_are_preferred_among_the_least_loaded(struct kunit *test)
{
	static const unsigned int expected[] = { 2, 3, 0, 1, 2, 3, 0 };
	struct nic *nic = reset(test, 4);
	unsigned int i;

	for (i = 0; i < 4; i++)
		nic->vectors.nodes[i] = i / 2;
	nic->hint.numa_node = 1;
	for (i = 0; i < ARRAY_SIZE(expected); i++)
		KUNIT_EXPECT_EQ(test, claim(nic, 7000, false, 4), expected[i]);
}

static void lightest_vector_is_taken_as_paths_and_cpus_come_and_go(struct kunit *test)
{
	struct rnd_state *rng = test_rng(test);
	struct nic *nic = reset(test, 16);
	unsigned int round, i;

	for (i = 0; i < 40; i++)
		nic->load[claim(nic, 7000 + i, false, 16)]++;
	for (round = 0; round < 1000; round++) {
		struct drdma_vector_claim *old = &nic->claims[below(rng, 40)];
		unsigned int cpus = 1 + below(rng, 16);

		nic->load[old->vector]--;
		drdma_vector_release(&nic->vectors, old);
		nic->nr_claims = old - nic->claims;
		assert_balanced(test, claim(nic, below(rng, U16_MAX), false, cpus), cpus);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(strided_ports_are_balanced, stride_gen_params),
	KUNIT_CASE(any_ports_are_balanced_over_the_online_cpus),
	KUNIT_CASE(search_starts_at_the_port),
	KUNIT_CASE(sockets_of_one_port_count_once),
	KUNIT_CASE(only_shared_claims_share),
	KUNIT_CASE(last_release_frees_the_vector),
	KUNIT_CASE(only_allowed_vectors_are_taken_while_one_is_usable),
	KUNIT_CASE(near_vectors_are_preferred_among_the_least_loaded),
	KUNIT_CASE(lightest_vector_is_taken_as_paths_and_cpus_come_and_go),
	{},
};

static struct kunit_suite suite = {
	.name = "drbd_rdma_vector",
	.init = create_nic,
	.test_cases = cases,
};

kunit_test_suite(suite);
