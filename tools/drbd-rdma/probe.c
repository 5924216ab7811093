// SPDX-License-Identifier: GPL-2.0-only
/* drbd-rdma probe: have the engine try each path of a resource, beside its present transport. */
#include <errno.h>
#include <fcntl.h>
#include <linux/drbd_rdma_probe.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "check.h"
#include "command.h"
#include "escape.h"
#include "finding.h"
#include "port.h"
#include "system.h"

/* Not the resource's own: on iWARP, its TCP needs that. */
#define DEFAULT_PORT 17788
#define DEFAULT_WAIT 30
#define MAX_WAIT 3600
#define TO_LISTEN "run 'drbd-rdma probe' on the peer at the same time, with the same --port"

struct trial {
	const struct peer *peer;
	struct address_pair pair;
	struct drdma_probe probe;
	int device, error;
	pthread_t thread;
};

struct trials {
	struct trial *list;
	size_t count;
};

static long option_number(const struct arguments *arguments, enum option_id option, long most,
			  long usual)
{
	scoped_char *problem = format("--%s takes 1 to %ld, not", option_name(option), most);
	const char *text = arguments->options[option];

	if (text && !parse_number(text, 1, most, &usual))
		bad_argument(problem, text);
	return usual;
}

/* Paths that differ only in their ports are one here. */
static void add_trial(struct trials *trials, const struct peer *peer, struct address_pair pair,
		      uint16_t port)
{
	size_t i;

	address_set_port(&pair.local, port);
	address_set_port(&pair.remote, port);
	for (i = 0; i < trials->count; i++)
		if (address_equal(&trials->list[i].pair.local, &pair.local) &&
		    address_equal(&trials->list[i].pair.remote, &pair.remote))
			return;
	trials->list = grow_array(trials->list, trials->count, sizeof(*trials->list));
	trials->list[trials->count++] = (struct trial){ .peer = peer, .pair = pair };
}

static void *run_trial(void *data)
{
	struct trial *trial = data;

	trial->error = ioctl(trial->device, DRDMA_IOC_PROBE, &trial->probe) ? errno : 0;
	return NULL;
}

/* All at once, so that three nodes need agree on no order. */
static void run_trials(struct trials *trials, int device, unsigned int wait_seconds)
{
	struct trial *trial;

	for (trial = trials->list; trial < trials->list + trials->count; trial++) {
		struct drdma_probe_request *request = &trial->probe.request;

		memcpy(&request->local, &trial->pair.local, sizeof(union address));
		memcpy(&request->peer, &trial->pair.remote, sizeof(union address));
		snprintf(request->resource, sizeof(request->resource), "%s", trial->peer->resource);
		request->wait_seconds = wait_seconds;
		trial->device = device;
		errno = pthread_create(&trial->thread, NULL, run_trial, trial);
		if (errno)
			err(EXIT_FAILED, "cannot start a thread");
	}
	for (trial = trials->list; trial < trials->list + trials->count; trial++)
		pthread_join(trial->thread, NULL);
}

static unsigned long long per_second(double bytes, uint64_t ns)
{
	return bytes * 1e9 / (ns ?: 1);
}

static void report_success(const struct drdma_probe_result *result, const char *name)
{
	unsigned long long sent = per_second(result->sent_bytes, result->sent_ns);
	unsigned long long received = per_second(result->received_bytes, result->received_ns);
	scoped_char *mtu = result->mtu ? format(", MTU %u", result->mtu) : NULL;

	finding(FINE, "probe", "%s: %s%s, round trip %llu us, %.1f MiB/s out, %.1f MiB/s in", name,
		result->device, mtu ?: "", result->rtt_ns / 1000, sent / 1048576.0,
		received / 1048576.0);
	finding_detail("device", json_text(result->device));
	if (result->mtu)
		finding_detail("mtu", json_object_new_uint64(result->mtu));
	finding_detail("rtt-us", json_object_new_uint64(result->rtt_ns / 1000));
	finding_detail("sent-bytes-per-second", json_object_new_uint64(sent));
	finding_detail("received-bytes-per-second", json_object_new_uint64(received));
}

static void report_trial(const struct trial *trial, const struct hosts *hosts)
{
	const struct drdma_probe_result *result = &trial->probe.result;
	scoped_char *local = address_text(&trial->pair.local, false);
	scoped_char *remote = address_text(&trial->pair.remote, false);
	scoped_char *label = peer_label(trial->peer);
	scoped_char *name = format("%s, %s to %s", label, local, remote);
	int error = trial->error ?: (int)result->error;
	const char *cause = trial->error ? strerror(trial->error) : result->cause;

	if (trial->error == EPERM)
		errx(EXIT_NOT_PERMITTED, "not permitted: probing needs CAP_NET_ADMIN");
	if (error)
		finding(ERROR, "probe", "%s: %s", name, cause);
	else
		report_success(result, name);
	finding_detail("local", json_text(local));
	finding_detail("peer", json_text(remote));
	if (error)
		connect_remedy(error, cause, hosts, &trial->pair.local, TO_LISTEN);
	else
		check_packet_size(name, result->mtu, result->port_mtu);
	if (!trial->peer->is_rdma && is_soft_iwarp(result->device)) {
		finding(WARNING, "device",
			"%s: %s is Soft-iWARP, which can panic if a peer still on TCP connects to it",
			name, result->device);
		remedy("change the resource's port together with its transport, on all nodes");
	}
}

/* Once 'drbdadm adjust' has deleted the TCP peer, it is too late to find that this fails. */
static int load_and_open(const char *front_end)
{
	const char *const modprobe[] = { "modprobe", front_end, NULL };
	scoped_char *output = try_program(modprobe);
	int device = output ? open("/dev/" DRDMA_PROBE_DEVICE, O_RDWR | O_CLOEXEC) : -1;

	if (device >= 0)
		return device;
	if (geteuid() || (output && (errno == EACCES || errno == EPERM)))
		errx(EXIT_NOT_PERMITTED, "not permitted: probing needs root");
	if (output) {
		finding(ERROR, "engine", "cannot open /dev/" DRDMA_PROBE_DEVICE ": %m");
		remedy("load a drbd_rdma of this release; in a container, share the host's /dev");
	} else {
		finding(ERROR, "front-end", "'modprobe %s' fails", front_end);
		remedy("the kernel log says why; leave the resource on TCP until it loads");
	}
	return -1;
}

static void find_trials(struct trials *trials, const struct drbd *drbd, const char *wanted,
			uint16_t port)
{
	const struct peer *peer;
	size_t i;

	if (drbd->is_unreadable)
		errx(EXIT_FAILED, "the addresses are unknown: 'drbdsetup show' fails");
	for (peer = drbd->peers; peer < drbd->peers + drbd->count; peer++)
		if (name_matches(wanted, peer->resource, peer->name))
			for (i = 0; i < peer->nr_pairs; i++)
				add_trial(trials, peer, peer->pairs[i], port);
	if (!trials->count) {
		scoped_char *name = escape(wanted ?: "all", ESCAPE_WORD);

		errx(EXIT_NO_RESOURCE, "%s: no such resource is up and has a peer", name);
	}
}

enum exit_code run_probe(const struct arguments *arguments)
{
	long port = option_number(arguments, OPTION_PORT, UINT16_MAX, DEFAULT_PORT);
	long wait_seconds = option_number(arguments, OPTION_WAIT, MAX_WAIT, DEFAULT_WAIT);
	struct trials trials = {};
	struct hosts hosts = {};
	const char *front_end;
	struct drbd drbd;
	int device;
	size_t i;

	drbd_read(&drbd);
	find_trials(&trials, &drbd, chosen_resource(arguments), port);
	front_end = check_modules();
	for (i = 0; i < trials.count; i++)
		hosts_add(&hosts, &trials.list[i].pair.local);

	device = front_end ? load_and_open(front_end) : -1;
	if (device >= 0) {
		if (isatty(STDERR_FILENO))
			warnx("waiting up to %ld s for the same command on the peer", wait_seconds);
		run_trials(&trials, device, wait_seconds);
		close(device);
	}
	for (i = 0; i < trials.count; i++)
		hosts_find(&hosts, &trials.list[i].pair.local)->is_in_use |=
			*trials.list[i].probe.result.device;
	for (i = 0; i < hosts.count; i++)
		check_host(&hosts.list[i]);
	for (i = 0; device >= 0 && i < trials.count; i++)
		report_trial(&trials.list[i], &hosts);

	hosts_free(&hosts);
	free(trials.list);
	drbd_free(&drbd);
	return findings_print(arguments->options[OPTION_JSON]);
}
