/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Shows enums by name in tracepoints. A list calls its argument with (prefix, name). */
#ifndef CM_TRACE_NAMES_H
#define CM_TRACE_NAMES_H

#define TRACE_VALUE(prefix, name)	TRACE_DEFINE_ENUM(prefix##name);
#define TRACE_PAIR(prefix, name)	{ prefix##name, #name },
#define TRACE_NAME_OF(value, list)	__print_symbolic(value, list(TRACE_PAIR) { -1, "?" })

#endif
