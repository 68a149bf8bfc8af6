/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_CORE_H
#define COMPAT_CORE_H

/* Qualifies the device that a class's callbacks are given. */
#ifdef HAVE_CONST_CLASS_DEVICE
#define class_const const
#else
#define class_const
#endif

#endif
