# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_CREATE_CQ_BUNDLE,rdma/ib_verbs.h,\*create_cq\x29[^;]*uverbs_attr_bundle)
compat-flags += $(call probe,HAVE_HRTIMER_SETUP,linux/hrtimer.h,void hrtimer_setup\x28)
compat-flags += $(call probe,HAVE_ARCH_CRC32,linux/crc32.h,crc32_optimizations)
compat-flags += $(call probe,HAVE_GUP_VMAS,linux/mm.h,get_user_pages_remote\x28[^;{]*vmas)
compat-flags += $(call probe,HAVE_FLUSH_AND_ATOMIC_WRITE,rdma/ib_verbs.h,IB_WR_FLUSH =)
