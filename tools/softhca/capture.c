// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* softhca capture: the frames of a port, with their FCS, as pcapng. */

#include <argz.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <linux/if_ether.h>
#include <pcap/pcap.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "pcapng.h"
#include "sniffer.h"

#define DEFAULT_MIB	16
#define MAX_MIB		2048

static const char usage[] =
	"usage: softhca capture DEVICE -w FILE [-c COUNT] [-B MIB] [FILTER]...\n\n"
	"  -w, --write FILE   where to write pcapng; - is standard output\n"
	"  -c, --count COUNT  stop after writing so many frames\n"
	"  -B, --buffer MIB   memory for frames that are not written yet (16)\n"
	"  FILTER             an expression of pcap-filter(7)\n";

struct capture {
	const char *device, *path;
	uint64_t limit;
	size_t buffer_size;
	struct bpf_program filter;
	FILE *file;
	struct sniffer sniffer;
	struct pcapng_totals totals;
};

static sig_atomic_t interrupted;

static void interrupt(int number)
{
	__atomic_store_n(&interrupted, true, __ATOMIC_RELAXED);
}

static void compile_filter(struct bpf_program *filter, char **words)
{
	pcap_t *compiler = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	size_t length;
	char *text;

	if (!compiler || argz_create(words, &text, &length))
		errx(EXIT_FAILURE, "out of memory");
	argz_stringify(text, length, ' ');
	if (pcap_compile(compiler, filter, text ?: "", true, PCAP_NETMASK_UNKNOWN))
		errx(EXIT_USAGE, "bad filter: %s", pcap_geterr(compiler));
	free(text);
	pcap_close(compiler);
}

static void parse_arguments(struct capture *capture, int argc, char **argv)
{
	static const struct option options[] = {
		{ "write", required_argument, NULL, 'w' },
		{ "count", required_argument, NULL, 'c' },
		{ "buffer", required_argument, NULL, 'B' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "w:c:B:h", options, NULL)) != -1) {
		if (option == 'w') {
			capture->path = optarg;
		} else if (option == 'c') {
			capture->limit = parse_number("the count", optarg, UINT64_MAX);
		} else if (option == 'B') {
			capture->buffer_size = parse_number("the buffer", optarg, MAX_MIB) << 20;
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
	if (optind == argc || !capture->path)
		errx(EXIT_USAGE, "capture needs a device and -w FILE; see softhca capture --help");
	if (!strcmp(capture->path, "-") && isatty(STDOUT_FILENO))
		errx(EXIT_USAGE, "will not write pcapng to a terminal");

	capture->device = argv[optind];
	compile_filter(&capture->filter, argv + optind + 1);
}

static bool wants_more(const struct capture *capture)
{
	return capture->totals.accepted < capture->limit && !ferror(capture->file);
}

/* Filters are written for frames without an FCS. */
static bool passes(const struct capture *capture, const struct sniffed_frame *frame)
{
	struct pcap_pkthdr header = { .len = frame->length - ETH_FCS_LEN };

	header.caplen = MIN(header.len, frame->captured);
	return pcap_offline_filter(&capture->filter, &header, frame->bytes);
}

/* Takes one buffer full at most, so that a flood does not hide a signal. True if that was all. */
static bool write_waiting_frames(struct capture *capture)
{
	struct sniffed_frame frame;

	for (uint32_t left = capture->sniffer.slots; left && wants_more(capture); left--) {
		if (!sniffer_next(&capture->sniffer, &frame))
			return true;

		capture->totals.received++;
		if (passes(capture, &frame)) {
			pcapng_add(capture->file, frame.time, frame.bytes, frame.captured,
				   frame.length);
			capture->totals.accepted++;
		}
		sniffer_release(&capture->sniffer, &frame);
	}
	return false;
}

/* Returns false if the adapter went away. */
static bool write_frames(struct capture *capture)
{
	bool present = true;

	while (present && wants_more(capture) && !__atomic_load_n(&interrupted, __ATOMIC_RELAXED))
		if (write_waiting_frames(capture) && !fflush(capture->file))
			present = sniffer_wait(&capture->sniffer);

	write_waiting_frames(capture);
	return sniffer_drops(&capture->sniffer, &capture->totals.dropped);
}

/* Returns 0 or an errno. */
static int finish_file(struct capture *capture)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	capture->totals.received += capture->totals.dropped;
	pcapng_end(capture->file, now.tv_sec * 1000000000ULL + now.tv_nsec, &capture->totals);
	if (fflush(capture->file))
		return errno;
	if (ferror(capture->file))
		return EIO;
	return fclose(capture->file) ? errno : 0;
}

static int run(int argc, char **argv)
{
	struct capture capture = { .limit = UINT64_MAX, .buffer_size = DEFAULT_MIB << 20 };
	struct sigaction stop = { .sa_handler = interrupt, .sa_flags = SA_RESTART };
	bool present;
	int error;

	parse_arguments(&capture, argc, argv);
	sniffer_open(&capture.sniffer, capture.device, capture.buffer_size);

	/* Last, so that a capture that cannot start leaves an old file alone. */
	capture.file = strcmp(capture.path, "-") ? fopen(capture.path, "w") :
						   fdopen(dup(STDOUT_FILENO), "w");
	if (!capture.file)
		err(EXIT_FAILURE, "cannot open %s", capture.path);

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGHUP, &stop, NULL);
	signal(SIGPIPE, SIG_IGN);
	pcapng_begin(capture.file, capture.sniffer.interface, capture.sniffer.snap_length);
	fprintf(stderr, "capturing on %s (%s)\n", capture.device, capture.sniffer.interface);
	present = write_frames(&capture);
	error = finish_file(&capture);

	/* A reader that has seen enough is one of the ways to stop. */
	if (error && error != EPIPE)
		errx(EXIT_FAILURE, "cannot write %s: %s", capture.path, strerror(error));
	if (!present)
		errx(EXIT_FAILURE, "%s was removed after %" PRIu64 " frames", capture.device,
		     capture.totals.accepted);
	fprintf(stderr, "%" PRIu64 " frames captured, %" PRIu64 " dropped\n",
		capture.totals.accepted, capture.totals.dropped);
	return EXIT_SUCCESS;
}

COMMAND(capture, "write the frames of a port, with their FCS, as pcapng", run);
