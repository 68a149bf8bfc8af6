# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""usage: packets.py CAPTURE FAR_MAC

Checks the ICRCs in a capture, then sends bad packets from va to the adapter far0.
"""

import socket
import struct
import sys
import time
import zlib
from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.utils import RawPcapReader, checksum

IPV4, IPV6, ROCE_V1 = 0x0800, 0x86DD, 0x8915
NAMES = {IPV4: "IPv4", IPV6: "IPv6", ROCE_V1: "RoCE v1"}
ETHERNET_SIZE = 14
COUNTERS = Path("/sys/class/infiniband/far0/ports/1/hw_counters")

# The bits that may change on the way, and count as ones: up to BTH byte 4.
IPV6_MASK = "0fffffff 000000ff" + "00" * 32
UDP_MASK = "00000000 0000ffff"
BTH_MASK = "00000000 ff"
MASKS = {
    IPV4: bytes.fromhex("00ff0000 00000000 ff00ffff" + "00" * 8 + UDP_MASK + BTH_MASK),
    IPV6: bytes.fromhex(IPV6_MASK + UDP_MASK + BTH_MASK),
    ROCE_V1: bytes.fromhex(IPV6_MASK + BTH_MASK),
}


def report(name, fault):
    if fault:
        print(f"# {fault}")
    print("not ok" if fault else "ok", name, flush=True)


def zlib_icrc(kind, packet):
    mask = MASKS[kind]
    masked = bytes(a | b for a, b in zip(packet, mask)) + packet[len(mask):-4]
    return struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked))


# scapy computes no ICRC but that of IPv4.
def scapy_icrc(kind, packet):
    return IP(packet)[BTH].compute_icrc(None)


def check_icrcs(frames, kind, judge):
    packets = [frame[ETHERNET_SIZE:] for frame in frames if frame[12:14] == kind.to_bytes(2)]
    for packet in packets:
        if judge(kind, packet) != packet[-4:]:
            return f"expected {judge(kind, packet).hex()} at the end of {packet.hex()}"
    return None if len(packets) > 100 else f"only {len(packets)} packets"


def envelope(kind, transport):
    """The network headers around transport bytes, with no UDP checksum."""
    if kind != ROCE_V1:
        transport = struct.pack("!4H", 0xC000, 4791, 8 + len(transport), 0) + transport
    if kind == IPV4:
        header = bytearray(struct.pack("!2B3H2BH8B", 0x45, 0, 20 + len(transport), 1, 0x4000, 64,
                                       socket.IPPROTO_UDP, 0, 192, 0, 2, 1, 192, 0, 2, 2))
        header[10:12] = checksum(bytes(header)).to_bytes(2)
        return bytes(header) + transport
    prefix, protocol = ("2001:db8::", 17) if kind == IPV6 else ("::ffff:192.0.2.", 0x1B)
    addresses = b"".join(socket.inet_pton(socket.AF_INET6, prefix + host) for host in "12")
    return struct.pack("!IH2B", 6 << 28, len(transport), protocol, 64) + addresses + transport


def sealed(kind, rest=b"", **fields):
    """A packet with a right ICRC: by default an RC send to a QP that does not exist."""
    bth = bytes(BTH(**{"opcode": 0x04, "dqpn": 0xABCDEF, "icrc": 0, **fields}))[:-4]
    packet = envelope(kind, bth + rest + bytes(4))
    return packet[:-4] + zlib_icrc(kind, packet)


def flipped(packet, index):
    changed = bytearray(packet)
    changed[index] ^= 1
    return bytes(changed)


def bad_packets(kind):
    datagram = struct.pack("!2I", 0x1234, 1) + bytes(256)
    return [
        ("an unknown QP", "drop_no_qp", sealed(kind, b"data")),
        ("a changed ICRC", "drop_icrc", flipped(sealed(kind, b"data"), -1)),
        ("a changed payload", "drop_icrc", flipped(sealed(kind, b"data"), -5)),
        ("no BTH", "drop_malformed", envelope(kind, b"")),
        ("a truncated BTH", "drop_malformed", envelope(kind, b"\x04\x00\xff\xff" + bytes(4))),
        ("a truncated RETH", "drop_malformed", sealed(kind, bytes(8), opcode=0x0A)),
        ("a truncated DETH", "drop_malformed", sealed(kind, bytes(4), opcode=0x64, dqpn=1)),
        ("a pad longer than the payload", "drop_malformed", sealed(kind, padcount=3)),
        ("an unknown version", "drop_malformed", sealed(kind, b"data", version=1)),
        ("another partition", "drop_pkey", sealed(kind, b"data", pkey=0x8001)),
        ("a wrong Q_Key", "drop_qkey", sealed(kind, datagram, opcode=0x64, dqpn=1)),
    ]


def drops():
    return {path.name: int(path.read_text()) for path in COUNTERS.glob("drop_*")}


def check_drop(cable, frame, counter):
    before = drops()
    cable.send(frame)
    deadline = time.monotonic() + 10
    while (after := drops()) == before and time.monotonic() < deadline:
        time.sleep(0.01)
    counted = {name: after[name] - before[name] for name in after if after[name] != before[name]}
    return None if counted == {counter: 1} else f"counted {counted}"


def main(capture, far_mac):
    frames = [frame for frame, _ in RawPcapReader(capture)]
    report("scapy agrees with every ICRC over IPv4", check_icrcs(frames, IPV4, scapy_icrc))
    for kind, name in NAMES.items():
        report(f"zlib agrees with every ICRC over {name}", check_icrcs(frames, kind, zlib_icrc))

    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as cable:
        cable.bind(("va", 0))
        addresses = bytes.fromhex(far_mac.replace(":", "")) + cable.getsockname()[4]
        for kind, name in NAMES.items():
            for fault, counter, packet in bad_packets(kind):
                frame = addresses + kind.to_bytes(2) + packet
                report(f"{name}: {fault} counts as {counter}", check_drop(cable, frame, counter))


if __name__ == "__main__":
    main(*sys.argv[1:])
