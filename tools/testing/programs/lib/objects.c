// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <infiniband/cm.h>
#include <linux/netlink.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_netlink.h>
#include <sys/stat.h>

#include "objects.h"
#include "umad.h"

#define CGROUP		"/sys/fs/cgroup/tests"
#define REGION_SIZE	(3 * 4096)

void *objects[KINDS];
static const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 7 } };

/* Yields @object, unless @failed. */
static void *unless(bool failed, void *object, enum object_kind kind)
{
	int error = errno;

	if (!failed)
		return object;
	objects[kind] = object;
	destroy_object(kind);
	errno = error;
	return NULL;
}

static struct ibv_ah_attr own_address(void)
{
	struct ibv_ah_attr attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
	static union ibv_gid gid;

	if (!gid.global.interface_id)
		end_gid(FAR, gid.raw);
	attr.grh.dgid = gid;
	attr.grh.sgid_index = end_gid_index(FAR);
	return attr;
}

static struct ibv_qp *make_qp(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = type, .send_cq = objects[CQ], .recv_cq = objects[CQ], .cap = { 4, 4, 1, 1, 0 },
	};

	return ibv_create_qp(objects[PD], &attr);
}

static void *make_connected_qp(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .path_mtu = IBV_MTU_256 };
	struct ibv_qp *qp = make_qp(IBV_QPT_RC);

	if (!qp)
		return NULL;
	errno = ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
	attr.qp_state = IBV_QPS_RTR;
	attr.dest_qp_num = qp->qp_num;
	attr.ah_attr = own_address();
	errno = errno ?: ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				       IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				       IBV_QP_MIN_RNR_TIMER);
	return unless(errno, qp, CONNECTED_QP);
}

static void *make_resized_cq(void)
{
	struct ibv_cq *cq = ibv_create_cq(objects[CONTEXT], 1, NULL, NULL, 0);

	if (cq)
		errno = ibv_resize_cq(cq, 1000);
	return unless(cq && errno, cq, RESIZED_CQ);
}

static void *make_flow(void)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth eth;
		struct ibv_flow_spec_counter_action count;
	} __attribute__((packed, aligned(8))) rule = {
		{ .size = sizeof(rule), .num_of_specs = 2, .port = 1 },
		{ IBV_FLOW_SPEC_ETH, sizeof(rule.eth), { .ether_type = 7 }, { .ether_type = 0xffff } },
		{ IBV_FLOW_SPEC_ACTION_COUNT, sizeof(rule.count), objects[COUNTERS] },
	};

	return ibv_create_flow(objects[RSS_QP], &rule.attr);
}

static void *make_counters(void)
{
	struct ibv_counters *counters = ibv_create_counters(objects[CONTEXT],
							    &(struct ibv_counters_init_attr){});

	if (counters)
		CHECK_EQ(ibv_attach_counters_point_flow(counters, &(struct ibv_counter_attach_attr){},
							NULL), 0);
	return counters;
}

static void *make_agent(void)
{
	static char path[32];
	static int fd;

	if (!*path)
		sprintf(path, "/dev/infiniband/umad%d", node_number(FAR));
	fd = open(path, O_RDWR);
	return fd < 0 ? NULL : unless(claim(fd, vendor_claim(1 << GET, 1)), &fd, MAD_AGENT);
}

static struct ib_cm_id *ucm_id;

static void *make_ucm_listener(void)
{
	struct ib_cm_device *device = ib_cm_open_device(objects[CONTEXT]);

	ucm_id = NULL;
	return unless(device && (ib_cm_create_id(device, &ucm_id, NULL) ||
				 ib_cm_listen(ucm_id, IB_CM_ASSIGN_SERVICE_ID, 0)),
		      device, UCM_LISTENER);
}

/* The listener, the client and the server. */
static struct rdma_cm_id *cm_ids[3];

static int await(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	bool expected;

	if (rdma_get_cm_event(channel, &event))
		return -1;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		cm_ids[2] = event->id;
	expected = event->event == type;
	/* With -1, a call of the library's own has failed, and errno says why. */
	if (event->status != -1)
		errno = event->status < 0 ? -event->status : ECONNREFUSED;
	rdma_ack_cm_event(event);
	return expected ? 0 : -1;
}

static void *make_connection(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct ibv_qp_init_attr qp[2] = { { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } } };

	qp[1] = qp[0];
	memcpy(&address.sin_addr, own_address().grh.dgid.raw + 12, sizeof(address.sin_addr));
	memset(cm_ids, 0, sizeof(cm_ids));
	return unless(channel &&
		      (rdma_create_id(channel, &cm_ids[0], NULL, RDMA_PS_TCP) ||
		       rdma_bind_addr(cm_ids[0], (struct sockaddr *)&address) ||
		       rdma_listen(cm_ids[0], 0) ||
		       rdma_create_id(channel, &cm_ids[1], NULL, RDMA_PS_TCP) ||
		       rdma_resolve_addr(cm_ids[1], (struct sockaddr *)&address,
					 rdma_get_local_addr(cm_ids[0]), 5000) ||
		       await(channel, RDMA_CM_EVENT_ADDR_RESOLVED) ||
		       rdma_resolve_route(cm_ids[1], 5000) ||
		       await(channel, RDMA_CM_EVENT_ROUTE_RESOLVED) ||
		       rdma_create_qp(cm_ids[1], NULL, &qp[0]) || rdma_connect(cm_ids[1], NULL) ||
		       await(channel, RDMA_CM_EVENT_CONNECT_REQUEST) ||
		       rdma_create_qp(cm_ids[2], NULL, &qp[1]) || rdma_accept(cm_ids[2], NULL) ||
		       await(channel, RDMA_CM_EVENT_ESTABLISHED) ||
		       await(channel, RDMA_CM_EVENT_ESTABLISHED)),
		      channel, CM_CONNECTION);
}

static void end_connection(void)
{
	for (int i = ARRAY_SIZE(cm_ids) - 1; i >= 0; i--) {
		if (cm_ids[i] && cm_ids[i]->qp)
			rdma_destroy_qp(cm_ids[i]);
		if (cm_ids[i])
			rdma_destroy_id(cm_ids[i]);
	}
	rdma_destroy_event_channel(objects[CM_CONNECTION]);
}

static struct ibv_device *find_device(const char *name)
{
	struct ibv_device **list = CHECK(ibv_get_device_list(NULL)), **device = list;

	while (*device && strcmp(ibv_get_device_name(*device), name))
		device++;
	return CHECK(*device);
}

static void *make(enum object_kind kind)
{
	static uint8_t memory[REGION_SIZE], key[40];
	static struct ibv_device *device;
	struct ibv_context *context = objects[CONTEXT];
	struct ibv_pd *pd = objects[PD];
	struct ibv_ah_attr address = own_address();
	struct ibv_srq_init_attr_ex srq = {
		.attr = { 4, 1, 0 },
		.comp_mask = IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_XRCD |
			     IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC, .pd = pd, .xrcd = objects[XRC_DOMAIN], .cq = objects[CQ],
	};

	switch (kind) {
	case CONTEXT:
		if (!device || access(device->dev_path, F_OK))
			device = find_device(end_device(FAR));
		return ibv_open_device(device);
	case CHANNEL:
		return ibv_create_comp_channel(context);
	case PD:
		return ibv_alloc_pd(context);
	case CQ:
		return ibv_create_cq(context, 64, NULL, objects[CHANNEL], 0);
	case RESIZED_CQ:
		return make_resized_cq();
	case MR:
		return ibv_reg_mr(pd, memory, sizeof(memory), ACCESS_ALL);
	case ON_DEMAND_MR:
		return ibv_reg_mr(pd, memory, sizeof(memory), ACCESS_ALL | IBV_ACCESS_ON_DEMAND);
	case WINDOW:
		return ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	case DEVICE_MEMORY:
		return ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){ .length = REGION_SIZE });
	case DEVICE_MR:
		return ibv_reg_dm_mr(pd, objects[DEVICE_MEMORY], 0, 8, IBV_ACCESS_ZERO_BASED);
	case AH:
		return ibv_create_ah(pd, &address);
	case XRC_DOMAIN:
		return open_xrcd(context, context->cmd_fd, O_CREAT);
	case SRQ:
		return ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = srq.attr });
	case XRC_SRQ:
		return ibv_create_srq_ex(context, &srq);
	case CONNECTED_QP:
		return make_connected_qp();
	case UD_QP:
		return make_qp(IBV_QPT_UD);
	case XRC_TARGET:
		return ibv_create_qp_ex(context, &(struct ibv_qp_init_attr_ex){
			.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD,
			.xrcd = objects[XRC_DOMAIN] });
	case OPENED_TARGET:
		return ibv_open_qp(context, &(struct ibv_qp_open_attr){
			.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
			.qp_num = ((struct ibv_qp *)objects[XRC_TARGET])->qp_num,
			.xrcd = objects[XRC_DOMAIN], .qp_type = IBV_QPT_XRC_RECV });
	case MEMBERSHIP:
		errno = ibv_attach_mcast(objects[UD_QP], &group, 0);
		return errno ? NULL : objects[UD_QP];
	case WQ:
		return ibv_create_wq(context, &(struct ibv_wq_init_attr){
			.max_wr = 4, .max_sge = 1, .pd = pd, .cq = objects[CQ] });
	case TABLE:
		return ibv_create_rwq_ind_table(context, &(struct ibv_rwq_ind_table_init_attr){
			.ind_tbl = (struct ibv_wq **)&objects[WQ] });
	case RSS_QP:
		return ibv_create_qp_ex(context, &(struct ibv_qp_init_attr_ex){
			.qp_type = IBV_QPT_RAW_PACKET, .pd = pd, .rwq_ind_tbl = objects[TABLE],
			.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
				     IBV_QP_INIT_ATTR_RX_HASH,
			.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, 0 } });
	case RAW_QP:
		return make_qp(IBV_QPT_RAW_PACKET);
	case COUNTERS:
		return make_counters();
	case FLOW:
		return make_flow();
	case MAD_AGENT:
		return make_agent();
	case UCM_LISTENER:
		return make_ucm_listener();
	default:
		return make_connection();
	}
}

bool make_object(enum object_kind kind)
{
	errno = 0;
	objects[kind] = make(kind);
	return objects[kind];
}

int destroy_object(enum object_kind kind)
{
	void *object = objects[kind];
	int result = 0;

	switch (kind) {
	case CONTEXT:
		return ibv_close_device(object);
	case CHANNEL:
		return ibv_destroy_comp_channel(object);
	case PD:
		return ibv_dealloc_pd(object);
	case CQ ... RESIZED_CQ:
		return ibv_destroy_cq(object);
	case MR ... ON_DEMAND_MR:
	case DEVICE_MR:
		return ibv_dereg_mr(object);
	case WINDOW:
		return ibv_dealloc_mw(object);
	case DEVICE_MEMORY:
		return ibv_free_dm(object);
	case AH:
		return ibv_destroy_ah(object);
	case XRC_DOMAIN:
		return ibv_close_xrcd(object);
	case SRQ ... XRC_SRQ:
		return ibv_destroy_srq(object);
	case MEMBERSHIP:
		return ibv_detach_mcast(object, &group, 0);
	case WQ:
		return ibv_destroy_wq(object);
	case TABLE:
		return ibv_destroy_rwq_ind_table(object);
	case COUNTERS:
		return ibv_destroy_counters(object);
	case FLOW:
		return ibv_destroy_flow(object);
	case MAD_AGENT:
		return close(*(int *)object);
	case UCM_LISTENER:
		if (ucm_id)
			result = ib_cm_destroy_id(ucm_id);
		ib_cm_close_device(object);
		return result;
	case CM_CONNECTION:
		end_connection();
		return 0;
	default:
		return ibv_destroy_qp(object);
	}
}

void make_objects(enum object_kind end)
{
	int before = enter_namespace_of(end_device(FAR));

	for (enum object_kind kind = 0; kind < end; kind++)
		if (!make_object(kind))
			FAIL("cannot make kind %d: %m", kind);
	leave_namespace(before);
}

void destroy_objects(enum object_kind end)
{
	while (end--)
		if (destroy_object(end))
			FAIL("cannot destroy kind %d: %m", end);
}

long objects_in_use(void)
{
	static pid_t moved;
	char word[64];
	long sum = 0;
	FILE *file;

	if (moved != getpid()) {
		mkdir(CGROUP, 0700);
		file = CHECK(fopen(CGROUP "/cgroup.procs", "w"));
		CHECK(fputs("0", file) >= 0 && !fclose(file));
		moved = getpid();
	}
	file = CHECK(fopen(CGROUP "/rdma.current", "r"));
	while (fscanf(file, "%63s", word) == 1)
		sum += strchr(word, '=') ? atol(strchr(word, '=') + 1) : 0;
	fclose(file);
	return sum;
}

struct link_request {
	struct nlmsghdr header;
	char attributes[256];
};

static void put_attribute(struct link_request *request, int type, const void *value, size_t size)
{
	struct nlattr *attribute = (void *)request + request->header.nlmsg_len;

	*attribute = (struct nlattr){ NLA_HDRLEN + size, type };
	memcpy(attribute + 1, value, size);
	request->header.nlmsg_len += NLA_ALIGN(attribute->nla_len);
}

static int change_link(struct link_request *request, int command)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA), error;
	struct {
		struct nlmsghdr header;
		struct nlmsgerr status;
	} answer;

	request->header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	error = send(fd, request, request->header.nlmsg_len, 0) < 0 ||
		recv(fd, &answer, sizeof(answer), 0) < 0 ? errno : -answer.status.error;
	close(fd);
	return error;
}

int add_adapter(const char *name, const char *interface)
{
	struct link_request request = { .header.nlmsg_len = NLMSG_HDRLEN };

	put_attribute(&request, RDMA_NLDEV_ATTR_DEV_NAME, name, strlen(name) + 1);
	put_attribute(&request, RDMA_NLDEV_ATTR_LINK_TYPE, "softhca", sizeof("softhca"));
	put_attribute(&request, RDMA_NLDEV_ATTR_NDEV_NAME, interface, strlen(interface) + 1);
	return change_link(&request, RDMA_NLDEV_CMD_NEWLINK);
}

int delete_adapter(const char *name)
{
	struct link_request request = { .header.nlmsg_len = NLMSG_HDRLEN };
	uint32_t index = ibv_get_device_index(find_device(name));

	put_attribute(&request, RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index));
	return change_link(&request, RDMA_NLDEV_CMD_DELLINK);
}
