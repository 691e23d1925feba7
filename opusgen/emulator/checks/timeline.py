"""The time of a launch, which counts its memory instructions, and the events by which shadows name an access."""

import numpy as np

from opusgen.emulator.registers import Array


class Timeline:
    """An event is one wave's part in one step: the time, above the wave's seat in its batch.

    Waves are numbered through the launch, workgroup by workgroup in the order in which those start.
    """

    def __init__(self, batch_waves: int, *, has_one_batch: bool) -> None:
        self._has_one_batch = has_one_batch
        self.now = 0
        self.seat_bits = (batch_waves - 1).bit_length()
        self._seat_mask = np.array((1 << self.seat_bits) - 1, np.int32)
        self.origins: Array = np.zeros(1024, np.int32)  # the instruction's address, by time
        self._first_waves: Array = np.zeros(1024, np.int64)  # the number of the batch's first wave, by time

    def tick(self, address: int, first_wave: int) -> int:
        """Give the instruction at `address` its time."""
        self.now = now = self.now + 1
        if now == len(self.origins):
            self.origins, self._first_waves = (np.concatenate([one, one]) for one in (self.origins, self._first_waves))
        self.origins[now], self._first_waves[now] = address, first_wave
        return now

    def events(self, seats: Array, time: int) -> Array:
        """The events of the waves in these seats at a time. They are 32 bits wide for as long as that is enough."""
        base = time << self.seat_bits
        return (seats if base >> 31 == 0 else seats.astype(np.int64)) + base

    def times(self, events: Array) -> Array:
        """When these happened."""
        return events >> self.seat_bits

    def waves(self, events: Array) -> Array:
        """The numbers of the waves that made these."""
        seats: Array = events & self._seat_mask
        return seats if self._has_one_batch else seats + self._first_waves.take(events >> self.seat_bits)
