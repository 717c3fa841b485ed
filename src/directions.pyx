"""Directions in the plane, sorted by angle."""

from libc.stdint cimport uint64_t


cdef void sort_directions(Direction* items, Py_ssize_t count) noexcept nogil:
    """Quicksort. The pivots are scrambled because sorted and periodic keys are common."""
    cdef Py_ssize_t low, high
    cdef uint64_t state = count
    cdef double pivot
    cdef Direction item
    while count > 20:
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = items[(state >> 24) % <uint64_t>count].key
        low = move_forward(items, count, pivot, False)
        high = low if low else move_forward(items, count, pivot, True)
        if low < count - high:
            sort_directions(items, low)
            items += high
            count -= high
        else:
            sort_directions(items + high, count - high)
            count = low
    for high in range(1, count):
        item = items[high]
        low = high
        while low and items[low - 1].key > item.key:
            items[low] = items[low - 1]
            low -= 1
        items[low] = item


cdef inline Py_ssize_t move_forward(
    Direction* items, Py_ssize_t count, double pivot, bint equal_too
) noexcept nogil:
    """Put the keys below the pivot first, without a branch that depends on them. Returns their number."""
    cdef Py_ssize_t i, moved = 0
    cdef Direction item
    for i in range(count):
        item = items[i]
        items[i] = items[moved]
        items[moved] = item
        moved += (not item.key > pivot) if equal_too else item.key < pivot
    return moved
