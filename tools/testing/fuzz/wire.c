// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: fuzz_wire INTERFACE INTERFACE
 *
 * Makes two interfaces, and is the cable between them. Before some packets of RoCE v1
 * and of v2 over IPv4 it sends changed copies, whose lengths and ICRC are right.
 */

#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "engine.h"

#define ETH_P_ROCE_V1	0x8915
#define ROCE_V2_PORT	4791
#define IP_SIZE		20
#define V2_SIZE		(IP_SIZE + 8)
#define GRH_SIZE	40
#define BTH_SIZE	12
#define MAD_OFFSET	(BTH_SIZE + 8)
#define MAD_SIZE	256
#define ICRC_SIZE	4
#define CLASS_CM	7

struct direction {
	int from, to;
	/* Of the packet at hand: the IP and UDP headers, or the GRH. */
	size_t network_size;
	uint8_t frame[SAMPLE_MAX];
	struct sample sample;
};

static uint16_t get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static void put16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static void set_lengths(uint8_t *network, size_t network_size, size_t payload)
{
	uint32_t sum = 0;

	if (network_size == GRH_SIZE) {
		put16(network + 4, payload);
		return;
	}
	put16(network + 2, V2_SIZE + payload);
	put16(network + 10, 0);
	for (int i = 0; i < IP_SIZE; i += 2)
		sum += get16(network + i);
	put16(network + 10, ~(sum % 0xffff ?: 0xffff));
	put16(network + IP_SIZE + 4, V2_SIZE - IP_SIZE + payload);
	put16(network + IP_SIZE + 6, 0);
}

static uint32_t icrc(const uint8_t *network, size_t network_size, size_t length)
{
	static const uint8_t variant_v1[GRH_SIZE] = { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff };
	static const uint8_t variant_v2[GRH_SIZE] = {
		[1] = 0xff, [8] = 0xff, [10] = 0xff, 0xff, [26] = 0xff, 0xff
	};
	uint8_t masked[8 + GRH_SIZE + SAMPLE_MAX];

	memset(masked, 0xff, 8);
	memcpy(masked + 8, network, length);
	for (size_t i = 0; i < network_size; i++)
		masked[8 + i] |= (network_size == GRH_SIZE ? variant_v1 : variant_v2)[i];
	masked[8 + network_size + 4] = 0xff;
	return htole32(crc32(0, masked, 8 + length));
}

static void send_copy(struct sample *sample, void *context)
{
	const struct direction *way = context;
	uint8_t frame[ETH_HLEN + GRH_SIZE + SAMPLE_MAX + ICRC_SIZE], *network = frame + ETH_HLEN;
	size_t length = way->network_size + sample->length;
	uint32_t crc;

	memcpy(mempcpy(frame, way->frame, ETH_HLEN + way->network_size), sample->bytes, sample->length);
	set_lengths(network, way->network_size, sample->length + ICRC_SIZE);
	if (!fuzz_random(50))
		network[fuzz_random(way->network_size)] ^= 1 << fuzz_random(8);
	crc = icrc(network, way->network_size, length);
	memcpy(network + length, &crc, sizeof(crc));
	if (write(way->to, frame, ETH_HLEN + length + ICRC_SIZE) > 0)
		/* A MAD is handled by a worker, whose coverage is for this copy. */
		sched_yield();
}

static size_t network_size_of(const uint8_t *frame)
{
	const uint8_t *ip = frame + ETH_HLEN;

	if (get16(frame + 2 * ETH_ALEN) == ETH_P_ROCE_V1)
		return GRH_SIZE;
	return get16(frame + 2 * ETH_ALEN) == ETH_P_IP && ip[9] == IPPROTO_UDP &&
	       get16(ip + IP_SIZE + 2) == ROCE_V2_PORT ? V2_SIZE : 0;
}

static void consider(struct direction *way, size_t length)
{
	const uint8_t *bth = way->frame + ETH_HLEN + way->network_size, *mad = bth + MAD_OFFSET;
	bool is_mad = !bth[5] && get16(bth + 6) == 1;
	const char *target = !is_mad ? "packets" : mad[1] == CLASS_CM ? "cm" : "mads";
	struct sample *sample = &way->sample;
	static const uint8_t zeros[3];
	int pad = bth[1] >> 4 & 3;

	sample->length = length - ETH_HLEN - way->network_size - ICRC_SIZE;
	fuzz_check_answer(bth, MIN(sample->length, MAD_OFFSET + (is_mad ? MAD_SIZE : 8)));
	if (memcmp(bth + sample->length - pad, zeros, pad))
		errx(EXIT_FAILURE, "the padding of opcode %#x is not zero", bth[0]);
	if (!fuzz_targets(target) || fuzz_random(is_mad ? 3 : 16))
		return;

	/* Changing a payload shows nothing new. */
	sample->size = MIN(sample->length, is_mad ? MAD_OFFSET + MAD_SIZE : BTH_SIZE + 40);
	memcpy(sample->bytes, bth, sample->length);
	fuzz(is_mad ? (uint32_t)mad[1] << 24 | mad[3] << 16 | mad[17] << 8 | (mad[1] == CLASS_CM ? 0 : mad[25]) :
		      bth[0], sample, fuzz_count(), send_copy, way);
}

static void *carry(void *context)
{
	struct direction *way = context;
	ssize_t length;

	while ((length = read(way->from, way->frame, sizeof(way->frame))) > 0) {
		way->network_size = network_size_of(way->frame);
		if (way->network_size)
			consider(way, length);
		/* It fails while the interface is down. */
		(void)!write(way->to, way->frame, length);
	}
	err(EXIT_FAILURE, "read");
}

static int make_interface(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR);

	strncpy(request.ifr_name, name, IFNAMSIZ - 1);
	if (ioctl(fd, TUNSETIFF, &request))
		err(EXIT_FAILURE, "cannot make %s", name);
	return fd;
}

int main(int argc, char **argv)
{
	static struct direction ways[2];
	pthread_t thread;

	if (argc != 3)
		errx(2, "name two interfaces");
	for (int i = 0; i < 2; i++) {
		ways[i].from = make_interface(argv[1 + i]);
		ways[!i].to = ways[i].from;
	}
	if (pthread_create(&thread, NULL, carry, &ways[0]))
		errx(EXIT_FAILURE, "cannot start a thread");
	carry(&ways[1]);
}
