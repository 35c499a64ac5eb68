"""Give every block a row, so that nets run downwards and stay short."""

from collections.abc import Sequence

from omforge.scene.layout.parts import Block, Net, Pulse, paced


def flow_order(count: int, nets: Sequence[Net], pulse: Pulse, *, from_the_end: bool = False) -> list[int]:
    """The blocks with sources before their targets, but for one step of each cycle.

    They keep their own order where they can or, `from_the_end`, a cycle ends at its last block.
    """
    sources: list[list[int]] = [[] for _ in range(count)]
    for net in paced(nets, pulse):
        for target in net.targets:
            sources[target].append(net.source)
    order, seen = [], [False] * count
    for start in reversed(range(count)) if from_the_end else range(count):
        if seen[start]:
            continue
        seen[start] = True
        stack = [(start, iter(sources[start]))]
        while stack:
            source = next((block for block in stack[-1][1] if not seen[block]), None)
            if source is not None:
                seen[source] = True
                stack.append((source, iter(sources[source])))
                continue
            order.append(stack.pop()[0])
            if not len(order) % 256:
                pulse()
    return order


def assign_rows(
    order: Sequence[int], blocks: Sequence[Block], nets: Sequence[Net], pulse: Pulse
) -> list[int]:
    """`nets` all run forwards in `order`."""
    entering: list[list[Net]] = [[] for _ in order]
    leaving: list[list[Net]] = [[] for _ in order]
    for net in paced(nets, pulse):
        leaving[net.source].append(net)
        for target in net.targets:
            entering[target].append(net)

    rows = [0] * len(order)
    top = int(any(block.pin < 0 for block in blocks))  # where lines come in, the first row is theirs
    for block in paced(order, pulse):
        rows[block] = max(
            (rows[net.source] + 1 for net in entering[block]), default=0 if blocks[block].pin else top
        )
    # Side work, such as shape arithmetic, sinks to where it is needed instead of trailing a line down to it.
    for block in paced(reversed(order), pulse):
        below = (rows[target] - 1 for net in leaving[block] for target in net.targets)
        rows[block] = min(below, default=rows[block])
    last = max(rows)
    return [{-1: 0, 0: row, 1: last}[block.pin] for block, row in zip(blocks, rows, strict=True)]
