# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_ACTIVE_SPEED_EX,uapi/rdma/ib_user_ioctl_verbs.h,active_speed_ex)
compat-flags += $(call probe,HAVE_UMEM_CHECK_REREG,rdma/ib_umem.h,ib_umem_check_rereg)
compat-flags += $(call probe,HAVE_UMEM_GET_VA,rdma/ib_umem.h,ib_umem_get_va)
compat-flags += $(call probe,HAVE_VALIDATE_UDATA,rdma/uverbs_ioctl.h,_ib_copy_validate_udata_in)
compat-flags += $(call probe,HAVE_ODP_PFN_LIST,rdma/ib_umem_odp.h,hmm_dma_map)
compat-flags += $(call probe,HAVE_SHARED_READ_ONLY_PINS,linux/mm.h,gup_must_unshare\x28unsigned)
