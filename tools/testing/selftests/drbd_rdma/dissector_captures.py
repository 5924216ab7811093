# SPDX-License-Identifier: GPL-2.0-only
"""Read and write captures, and turn one of RoCE into what other fabrics and faults would give."""

import random
import struct
from dataclasses import dataclass, replace
from pathlib import Path

ETHERNET, ERF = 1, 197  # pcap's link types
ERF_INFINIBAND = 21
FILE_HEADER, PACKET_HEADER = struct.Struct("=IHHiIII"), struct.Struct("=IIII")

IP, UDP, BTH, PAYLOAD = 14, 34, 42, 54  # offsets in a packet of RoCE v2 on IPv4
ROCE_PORT = 4791
ICRC = bytes(4)  # Wireshark checks no checksum
SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY = 0, 1, 2, 4
RDMA_WRITE_ONLY, RETH_SIZE = 10, 16
PSN_RANGE = 1 << 24


def read_capture(data: bytes) -> list[bytes]:
    """Return the packets that are whole."""
    packets, offset = [], FILE_HEADER.size
    while offset + PACKET_HEADER.size <= len(data):
        start = offset + PACKET_HEADER.size
        offset = start + PACKET_HEADER.unpack_from(data, offset)[2]
        if offset <= len(data):
            packets.append(data[start:offset])
    return packets


def write_capture(path: Path, packets: list[bytes], link_type: int, snap_length: int) -> None:
    with path.open("wb") as file:
        file.write(FILE_HEADER.pack(0xA1B2C3D4, 2, 4, 0, 0, snap_length, link_type))
        for number, packet in enumerate(packets):
            kept = packet[:snap_length]
            file.write(PACKET_HEADER.pack(number, 0, len(kept), len(packet)) + kept)


@dataclass(frozen=True)
class Roce:
    """A packet of RoCE v2. Its payload includes any headers that follow the BTH."""

    headers: bytes
    opcode: int
    psn: int
    payload: bytes

    @property
    def is_send(self) -> bool:
        return self.opcode <= SEND_ONLY

    @property
    def is_request(self) -> bool:
        """A SEND or a probe. They share their sequence numbers."""
        return self.is_send or self.opcode == RDMA_WRITE_ONLY

    @property
    def flow(self) -> bytes:
        return self.headers[IP + 16:UDP] + self.headers[BTH + 5:BTH + 8]

    def transport(self) -> bytes:
        padding = -len(self.payload) % 4
        bth = bytes([self.opcode, padding << 4]) + self.headers[BTH + 2:BTH + 9]
        return bth + (self.psn % PSN_RANGE).to_bytes(3) + self.payload + bytes(padding) + ICRC

    def on_ethernet(self) -> bytes:
        packet = bytearray(self.headers[:BTH] + self.transport())
        struct.pack_into("!H", packet, IP + 2, len(packet) - IP)
        struct.pack_into("!H", packet, UDP + 4, len(packet) - UDP)
        return bytes(packet)

    def on_infiniband(self) -> bytes:
        """As a record of ERF. A node's LID is the last byte of its IP address."""
        transport = self.transport()
        source, destination = self.headers[IP + 15], self.headers[IP + 19]
        lrh = struct.pack("!BBHHH", 0, 2, destination, (8 + len(transport)) // 4, source)
        packet = lrh + transport + bytes(2)
        return struct.pack("!8xBBHHH", ERF_INFINIBAND, 4, 16 + len(packet), 0, len(packet)) + packet


def roce_packets(packets: list[bytes]) -> list[Roce]:
    """Return each request packet once and in order, as a perfect link would carry them."""
    found: list[Roce] = []
    expected: dict[bytes, int] = {}
    for packet in packets:
        if packet[12:14] != b"\x08\x00" or packet[UDP + 2:UDP + 4] != ROCE_PORT.to_bytes(2):
            continue
        end = len(packet) - len(ICRC) - (packet[BTH + 1] >> 4 & 3)
        psn = int.from_bytes(packet[BTH + 9:PAYLOAD])
        roce = Roce(packet[:PAYLOAD], packet[BTH], psn, packet[PAYLOAD:end])
        if roce.is_request:
            if expected.get(roce.flow, psn) != psn:
                continue
            expected[roce.flow] = (psn + 1) % PSN_RANGE
        found.append(roce)
    return found


def with_split_footers(packets: list[Roce]) -> list[Roce]:
    """Move the end of each SEND to a packet of its own, and number them so that they wrap."""
    result = []
    next_psn: dict[bytes, int] = {}
    for packet in packets:
        if not packet.is_request:
            result.append(packet)
            continue
        pieces = [(packet.opcode, packet.payload)]
        if packet.opcode in (SEND_LAST, SEND_ONLY) and len(packet.payload) >= 16:
            cut = (len(packet.payload) - 12) // 4 * 4
            opcode = SEND_FIRST if packet.opcode == SEND_ONLY else SEND_MIDDLE
            pieces = [(opcode, packet.payload[:cut]), (SEND_LAST, packet.payload[cut:])]
        for opcode, payload in pieces:
            psn = next_psn.get(packet.flow, -5)
            next_psn[packet.flow] = psn + 1
            result.append(replace(packet, opcode=opcode, psn=psn, payload=payload))
    return result


def with_go_back(packets: list[Roce]) -> tuple[list[Roce], int]:
    """Lose a packet of each long SEND, and repeat from there. Also return how many come twice."""
    result, twice = [], 0
    repeat: dict[bytes, list[Roce]] = {}
    for packet in packets:
        if packet.opcode == SEND_MIDDLE and packet.flow not in repeat:
            repeat[packet.flow] = [packet]
            continue
        result.append(packet)
        if packet.is_send and packet.flow in repeat:
            repeat[packet.flow].append(packet)
            twice += 1
            if packet.opcode == SEND_LAST:
                result += repeat.pop(packet.flow)
    return result, twice


def with_noise(packets: list[bytes], seed: int) -> list[bytes]:
    """Change a byte in every other packet: mostly near its ends, where the structure is."""
    generator, result = random.Random(seed), []
    for packet in packets:
        damaged = bytearray(packet)
        if generator.random() < 0.5:
            places = [*range(UDP, min(len(packet), 100)), *range(-40, 0), *range(len(packet))[::64]]
            damaged[generator.choice(places)] = generator.choice([0, 255, generator.randrange(256)])
        result.append(bytes(damaged))
    return result
