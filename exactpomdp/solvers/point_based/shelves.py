"""Many vectors in single precision, kept so that all their products with one vector are quick to form.

Each group has a *shelf*: a matrix with a row for each place and a column for each member.
"""

from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled, inlined, internal
from exactpomdp.solvers.point_based.arrays import Singles, spanned

_NEGLIGIBLE = 1e-30  # smaller numbers would be subnormal in single precision, which is slow
_LEAST_ROOM = 8


class Shelves(NamedTuple):
    first_cell: Ints  # by group
    first_member: Ints
    room: Ints
    length: Ints
    cells: Singles
    members: Ints


@inlined
def members_of(shelves: Shelves, group: int) -> Ints:
    first = shelves.first_member[group]
    return shelves.members[first : first + shelves.length[group]]


@internal
def shelve(shelves: Shelves, group: int, member: int, vector: Floats) -> None:
    """There must be room."""
    column = shelves.length[group]
    shelves.members[shelves.first_member[group] + column] = member
    for place in range(len(vector)):
        entry = vector[place] if abs(vector[place]) > _NEGLIGIBLE else 0.0
        shelves.cells[shelves.first_cell[group] + place * shelves.room[group] + column] = entry
    shelves.length[group] += 1


@compiled
def _shelve_all(shelves: Shelves, groups: Ints, members: Ints, cells: Floats, first: Ints, sizes: Ints) -> None:
    for i in range(len(groups)):
        shelve(shelves, groups[i], members[i], cells[first[i] : first[i] + sizes[groups[i]]])


@internal
def multiply(shelves: Shelves, group: int, vector: Floats, places: Ints, products: Singles) -> None:
    """Write each member's product with the vector. `places` is scratch."""
    length, room, cells = shelves.length[group], shelves.room[group], shelves.cells[shelves.first_cell[group] :]
    count = 0
    for place in range(len(vector)):
        if abs(vector[place]) > _NEGLIGIBLE:
            places[count] = place
            count += 1
    for k in range(length):
        products[k] = 0.0
    # Four rows at a time, since loading and storing the products is most of the cost.
    for i in range(0, count - 3, 4):
        p, q, r, s = places[i], places[i + 1], places[i + 2], places[i + 3]
        w, x, y, z = np.float32(vector[p]), np.float32(vector[q]), np.float32(vector[r]), np.float32(vector[s])
        first, second, third, fourth = cells[p * room :], cells[q * room :], cells[r * room :], cells[s * room :]
        for k in range(length):
            products[k] += w * first[k] + x * second[k] + y * third[k] + z * fourth[k]
    for i in range(count - count % 4, count):
        w, first = np.float32(vector[places[i]]), cells[places[i] * room :]
        for k in range(length):
            products[k] += w * first[k]


class ShelfSpace:
    """Shelves that can be given more room."""

    def __init__(self, sizes: Ints) -> None:
        """`sizes` has the number of places in each group."""
        self._sizes = sizes
        self._cell_count = self._member_count = 0
        first_cell, first_member, room, length = np.zeros((4, len(sizes)), np.int64)
        self.shelves = Shelves(first_cell, first_member, room, length, np.empty(0, np.float32), np.empty(0, np.int64))

    @property
    def longest(self) -> int:
        return int(self.shelves.length.max())

    def emptied(self) -> "ShelfSpace":
        return ShelfSpace(self._sizes)

    def add(self, groups: Ints, members: Ints, cells: Floats, first: Ints) -> None:
        """Each member's vector begins at its `first` among the cells."""
        self.make_room(groups)
        _shelve_all(self.shelves, groups, members, cells, first, self._sizes)

    def members(self) -> Ints:
        return self.shelves.members[spanned(self.shelves.first_member, self.shelves.length)]

    def make_room(self, groups: Ints) -> None:
        """For one more member for each time that a group is listed."""
        distinct, counts = np.unique(groups, return_counts=True)
        needed = self.shelves.length[distinct] + counts
        is_full = needed > self.shelves.room[distinct]
        for group, count in zip(distinct[is_full].tolist(), needed[is_full].tolist()):
            self._move(group, count * 3 // 2 // _LEAST_ROOM * _LEAST_ROOM + _LEAST_ROOM)

    def _move(self, group: int, room: int) -> None:
        size, old = int(self._sizes[group]), self.shelves
        first_cell, first_member = self._cell_count, self._member_count
        self._cell_count += size * room
        self._member_count += room
        if self._cell_count > len(old.cells) or self._member_count > len(old.members):
            cells, members = np.empty(2 * self._cell_count, np.float32), np.empty(2 * self._member_count, np.int64)
            cells[:first_cell], members[:first_member] = old.cells[:first_cell], old.members[:first_member]
            self.shelves = old._replace(cells=cells, members=members)

        shelves, length = self.shelves, old.length[group]
        matrix = old.cells[old.first_cell[group] :][: size * old.room[group]].reshape(size, old.room[group])
        shelves.cells[first_cell : self._cell_count].reshape(size, room)[:, :length] = matrix[:, :length]
        shelves.members[first_member:][:length] = old.members[old.first_member[group] :][:length]
        shelves.first_cell[group], shelves.first_member[group], shelves.room[group] = first_cell, first_member, room
