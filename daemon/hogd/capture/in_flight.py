"""Matches a decoder's pictures with their packets, as it tells neither which it drops nor which it holds."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import av
from av.video.frame import PictureType

from hogd.capture.packet_buffer import Coded

_LONGEST_HOLD = 64
"""Packets. Reordering, threads and fields together hold a picture back for fewer."""
_LONGEST_PLACEHOLDER = 10
"""Bytes of an MPEG-4 packet that only says that nothing has changed."""
_VP8_SHOWN = 0x10


@dataclass(slots=True)
class Sent:
    pts: int | None
    has_picture: bool
    pixel_aspect: Fraction | None = None
    coded: Coded | None = None


class InFlight:
    """A packet's pts is replaced by a number, which the decoder passes on to its picture."""

    def __init__(self, context: av.VideoCodecContext) -> None:
        self.lost = 0
        """Packets whose picture never came."""
        self._context = context
        self._codec = context.codec.canonical_name
        self._sent: dict[int, Sent] = {}
        self._count = 0
        self._last_sent = self._last_shown = -(2**63)
        self._always_rising = True

    def add(self, packet: av.Packet) -> Sent:
        if packet.pts is not None:
            self._always_rising &= packet.pts >= self._last_sent
            self._last_sent = packet.pts
        self._give_up_before(self._count - _LONGEST_HOLD)
        sent = self._sent[self._count] = Sent(packet.pts, self._has_picture(packet))
        packet.pts = self._count
        self._count += 1
        return sent

    def take(self, picture: av.VideoFrame) -> Sent | None:
        """Gives the picture its pts back."""
        number, picture.pts = picture.pts, None
        if number is None or (sent := self._sent.pop(number, None)) is None:
            return None
        if picture.key_frame:
            self._give_up_before(number)
        if picture.interlaced_frame and (second_field := self._sent.get(number + 1)):
            second_field.has_picture = False
        if self._always_rising and picture.pict_type == PictureType.B and self._context.has_b_frames:
            self._trade_for_earliest(sent)
        if sent.pts is not None:
            picture.pts = self._last_shown = sent.pts
        return sent

    def end(self) -> None:
        self._give_up_before(self._count)

    def _trade_for_earliest(self, sent: Sent) -> None:
        """B-frames whose packets' times only rise were stamped in decoding order, as in a copy from AVI."""
        for held in self._sent.values():
            if held.has_picture and held.pts is not None and sent.pts is not None:  # noqa: SIM102
                if self._last_shown < held.pts < sent.pts:
                    held.pts, sent.pts = sent.pts, held.pts

    def _give_up_before(self, number: int) -> None:
        while (oldest := next(iter(self._sent), number)) < number:
            self.lost += self._sent.pop(oldest).has_picture

    def _has_picture(self, packet: av.Packet) -> bool:
        if packet.is_discard:  # Cut by an edit list.
            return False
        if self._codec == "vp8":
            return bool(memoryview(packet)[0] & _VP8_SHOWN)
        return self._codec != "mpeg4" or packet.size > _LONGEST_PLACEHOLDER
