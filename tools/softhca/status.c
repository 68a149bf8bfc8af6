// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* softhca status: what is loaded, and what would stop this user's programs in this namespace. */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"
#include "port.h"

#define CORE_PARAMETERS	"/sys/module/ib_core/parameters"
#define CORE_CHOOSER	"/usr/lib/softhca/load-core"
#define CORE_CHOICE	"/run/softhca/core"
#define ROCE_PORT	4791
/* The usual defaults, up to this one, are too small for MPI or UCX. */
#define SMALL_MEMLOCK	(64 << 20)

struct adapter {
	const char *name, *folder;
	/* Its first interface with a GID in this namespace, if any. */
	char interface[32];
};

/* They are printed last. */
static FILE *problems;
static unsigned int problem_count;

/* The command is short-lived, and frees none of these. */
static __attribute__((format(printf, 1, 2))) char *text(const char *format, ...)
{
	va_list args;
	char *result;

	va_start(args, format);
	if (vasprintf(&result, format, args) < 0)
		err(EXIT_FAILURE, NULL);
	va_end(args);
	return result;
}

/* As one word of a shell command. */
static const char *quoted(const char *name)
{
	const char *word = "", *rest = name, *quote;

	if (!fnmatch("+([[:alnum:]_.-])", name, FNM_EXTMATCH))
		return name;
	for (; (quote = strchr(rest, '\'')); rest = quote + 1)
		word = text("%s%.*s'\\''", word, (int)(quote - rest), rest);
	return text("'%s%s'", word, rest);
}

static void problem(const char *what, const char *fix)
{
	fprintf(problems, "\nProblem: %s.\n    Fix: %s\n", what, fix);
	problem_count++;
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static bool is_loaded(const char *module)
{
	return exists(text("/sys/module/%s", module));
}

static bool core_is_ours(void)
{
	return exists(CORE_PARAMETERS "/max_user_adapters");
}

static bool file_says(const char *folder, const char *name, const char *word)
{
	char line[64];

	return read_line(folder, name, line, sizeof(line)) && strstr(line, word);
}

static bool file_contains(const char *path, const char *word)
{
	FILE *file = fopen(path, "r");
	char *line = NULL;
	bool found = false;
	size_t size;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0)
		found = strstr(line, word);
	free(line);
	fclose(file);
	return found;
}

/* The chooser leaves a line with the core that it loaded, and one with the reason. */
static void report_choice(void)
{
	FILE *file = fopen(CORE_CHOICE, "r");
	char core[16], reason[256];

	if (file && fscanf(file, "%15s %255[^\n]", core, reason) == 2 &&
	    !strcmp(core, core_is_ours() ? "softhca" : "stock"))
		printf("Chosen because: %s\n", reason);
	else if (exists(CORE_CHOOSER))
		puts("Chosen because: it was loaded by the initramfs, by hand, or before softhca was installed");
	if (file)
		fclose(file);
}

static void report_modules(void)
{
	static const char *const modules[] = {
		"softhca", "ib_uverbs", "ib_umad", "ib_cm", "ib_ucm", "rdma_cm", "rdma_ucm",
		"rdma_rxe", "siw",
	};
	const char *list = "";

	if (!is_loaded("ib_core")) {
		puts("Core: not loaded");
		return;
	}
	printf("Core: %s; adapters are %s\n", core_is_ours() ? "softhca's" : "the kernel's own",
	       file_says(CORE_PARAMETERS, "netns_mode", "Y") ? "shared by all network namespaces" :
							       "exclusive to a network namespace");
	report_choice();
	for (size_t i = 0; i < sizeof(modules) / sizeof(*modules); i++)
		if (is_loaded(modules[i]))
			list = text("%s %s", list, modules[i]);
	printf("Modules: ib_core%s\n", list);
}

/* Trying is the one test that gets capabilities in user namespaces right. */
static bool may_lock(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool locked;

	if (pages == MAP_FAILED)
		return false;
	locked = !mlock2(pages, size, MLOCK_ONFAULT);
	munmap(pages, size);
	return locked;
}

static void report_memlock(void)
{
	unsigned long long kib;
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || may_lock(limit.rlim_cur + getpagesize())) {
		puts("Locked memory: unlimited");
		return;
	}
	kib = limit.rlim_cur >> 10;
	printf("Locked memory: %llu KiB\n", kib);
	if (limit.rlim_cur <= SMALL_MEMLOCK)
		problem(text("the memlock limit leaves queues and regions only %llu KiB", kib),
			limit.rlim_max == RLIM_INFINITY ? "ulimit -l unlimited" :
			"add \"* - memlock unlimited\" to /etc/security/limits.conf and log in again, or start the container with --ulimit memlock=-1");
}

static bool udp_port_is_taken(void)
{
	/* A local port is followed by the remote address, which a listener does not have. */
	const char *listener = text(":%04X 00000000", ROCE_PORT);

	return file_contains("/proc/net/udp", listener) ||
	       file_contains("/proc/net/udp6", listener);
}

static void udp_port_problem(const char *then)
{
	const char *what = text("UDP port %d is taken in this network namespace", ROCE_PORT);

	if (is_loaded("rdma_rxe"))
		problem(text("%s, probably by rdma_rxe", what), text("rmmod rdma_rxe%s", then));
	else
		problem(what, text("stop the program that \"ss -ulpn sport = :%d\" names%s",
				   ROCE_PORT, then));
}

/* Returns the addresses that a peer can be given, with their indices. */
static const char *read_gids(struct adapter *adapter)
{
	const char *list = "";
	struct in6_addr gid;
	char line[64];

	for (int i = 0; i < GID_INDICES; i++) {
		char address[INET6_ADDRSTRLEN];

		if (!read_line(adapter->folder, text("ports/1/gids/%d", i), line, sizeof(line)))
			break;
		if (inet_pton(AF_INET6, line, &gid) != 1 || IN6_IS_ADDR_UNSPECIFIED(&gid))
			continue;
		if (!*adapter->interface)
			read_line(adapter->folder, text("ports/1/gid_attrs/ndevs/%d", i),
				  adapter->interface, sizeof(adapter->interface));
		if (!IN6_IS_ADDR_LINKLOCAL(&gid) &&
		    file_says(adapter->folder, text("ports/1/gid_attrs/types/%d", i), "v2"))
			list = text("%s, %s at GID index %d", list, gid_text(&gid, address), i);
	}
	return list;
}

static void check_link(const struct adapter *adapter, bool active, bool has_address)
{
	const char *name = adapter->name, *interface = adapter->interface;

	if (!active && file_says(adapter->folder, "ports/1/phys_state", "Disabled"))
		problem(text("the port of %s is down, because its interface is", name),
			text("ip link set %s up", quoted(interface)));
	else if (!active)
		problem(text("the port of %s is down, because %s has no carrier", name, interface),
			"plug in the cable, or bring up the other end of the link");
	if (!has_address)
		problem(text("%s has no address but a link-local one", name),
			text("ip address add ADDRESS/PREFIX dev %s", quoted(interface)));
	if (file_says(adapter->folder, "udp_port", "taken"))
		udp_port_problem(text(", then take %s down and up", interface));
}

static bool check_node(const char *node, const char *needed_by)
{
	const char *path = text("/dev/infiniband/%s", node);

	if (!exists(path))
		problem(text("%s, which %s needs, is missing", path, needed_by),
			text("start the container with --device %s", path));
	else if (access(path, R_OK | W_OK))
		problem(text("you may not open %s, which %s needs", path, needed_by),
			text("chmod a+rw %s", path));
	else
		return true;
	return false;
}

static bool check_verbs_node(const struct adapter *adapter)
{
	char name[IBV_SYSFS_NAME_MAX];
	glob_t nodes = {};

	glob("/sys/class/infiniband_verbs/uverbs*", 0, NULL, &nodes);
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		if (read_line(nodes.gl_pathv[i], "ibdev", name, sizeof(name)) &&
		    !strcmp(name, adapter->name))
			return check_node(basename(nodes.gl_pathv[i]), adapter->name);
	problem(text("%s has no node for programs", adapter->name), "modprobe ib_uverbs");
	return false;
}

static void check_provider(const struct adapter *adapter, struct ibv_device **devices)
{
	const char *name = adapter->name, *fix = "install the provider of its driver";
	struct ibv_context *context;

	while (devices && *devices && strcmp(ibv_get_device_name(*devices), name))
		devices++;
	if (!devices || !*devices) {
		if (file_says(adapter->folder, "hca_type", "softhca"))
			fix = "install softhca's provider (make tools_install)";
		if (file_says(adapter->folder, "hca_type", "softhca") && core_is_ours())
			fix = text("%s, or install ibverbs-providers and let its rxe provider serve the adapter: rdma dev set %s name rxe_%s",
				   fix, quoted(name), quoted(name));
		problem(text("libibverbs has no provider for %s", name), fix);
		return;
	}

	context = ibv_open_device(*devices);
	if (context)
		ibv_close_device(context);
	else
		problem(text("%s cannot be opened (%m)", name),
			"raise hca_handle in the cgroup's rdma.max, or let the cgroup use the device node");
}

/* Returns whether this namespace has a part in the adapter. */
static bool report_adapter(const char *folder, struct ibv_device **devices)
{
	struct adapter adapter = { .name = basename(folder), .folder = folder };
	bool roce = file_says(folder, "ports/1/link_layer", "Ethernet");
	bool active = file_says(folder, "ports/1/state", "ACTIVE");
	const char *addresses = read_gids(&adapter);

	if (roce && !*adapter.interface) {
		printf("Adapter %s: has no interface in this network namespace\n", adapter.name);
		return false;
	}
	printf("Adapter %s: %s%s%s%s\n", adapter.name, active ? "active" : "down",
	       roce ? ", on " : "", adapter.interface, addresses);
	if (roce)
		check_link(&adapter, active, *addresses);
	if (check_verbs_node(&adapter))
		check_provider(&adapter, devices);
	return true;
}

static void report_adapters(void)
{
	struct ibv_device **devices = NULL;
	glob_t folders = {};
	bool usable = false;

	/* Asking libibverbs would load the core. */
	if (!glob("/sys/class/infiniband/*", 0, NULL, &folders)) {
		devices = ibv_get_device_list(NULL);
		if (file_contains("/proc/self/maps", "/libsofthca-"))
			puts("Provider: softhca's is installed");
		else
			puts("Provider: libibverbs has not loaded softhca's");
	}
	for (size_t i = 0; i < folders.gl_pathc; i++)
		usable |= report_adapter(folders.gl_pathv[i], devices);

	if (usable && is_loaded("rdma_ucm"))
		check_node("rdma_cm", "librdmacm");
	if (!usable && udp_port_is_taken())
		udp_port_problem("");
	if (!usable)
		problem("there is no adapter in this network namespace",
			"rdma link add NAME type softhca netdev INTERFACE");
}

static int run(int argc, char **argv)
{
	static const char usage[] = "usage: softhca status";
	char *report;
	size_t size;

	if (argc > 1 && strcmp(argv[1], "--help") && strcmp(argv[1], "-h"))
		errx(EXIT_USAGE, "%s", usage);
	if (argc > 1) {
		printf("%s\n\nSays what is loaded, and what would stop a program, with the fix.\n",
		       usage);
		return EXIT_SUCCESS;
	}

	problems = open_memstream(&report, &size);
	if (!problems)
		err(EXIT_FAILURE, NULL);
	report_modules();
	report_adapters();
	report_memlock();
	fclose(problems);
	fputs(problem_count ? report : "\nNothing would stop a program.\n", stdout);
	return problem_count ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(status, "say what is loaded, and what would stop a program", run);
