# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_CONST_CLASS_DEVICE,linux/device/class.h,devnode..const struct)
