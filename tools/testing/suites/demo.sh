# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What "make demo" shows, but for the timing.
# unpack: opensm

check "the demo's commands say what it promises" bash "$SOFTHCA_TOP/tools/testing/demo/tour.sh"
