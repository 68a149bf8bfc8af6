# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Every ib_*_bw and ib_*_lat, with each option that the program accepts.

# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"

every_perftest() {
	perftests "" ib_{send,write,read,atomic}_{bw,lat}
	perftests -R ib_{send,write,read,atomic}_{bw,lat}
	perftests -e ib_{send,read,atomic}_{bw,lat}
	perftests --use-srq ib_send_{bw,lat}
	perftests --odp ib_{send,write,read}_{bw,lat}
	perftests "-A CMP_AND_SWAP" ib_atomic_bw
	perftests -b ib_write_bw
	perftests "-c UC" ib_{send,write}_{bw,lat}
	perftests "-c UD" ib_send_{bw,lat}
	perftests "-c UD -R" ib_send_{bw,lat}
	! our_provider || perftests "-c XRC" ib_{send,write,read,atomic}_{bw,lat}
}

everywhere every_perftest
