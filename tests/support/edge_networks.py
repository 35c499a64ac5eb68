"""Three more networks that were compiled for the Ascend310B4, rebuilt from their published descriptions."""

from functools import partial

from tests.support.architectures import Net, inverted_residual

DOUBLED = [1.0, 1.0, 2.0, 2.0]


def yunet():
    net = Net([1, 3, 640, 640])

    def unit(x, channels, act="Relu"):
        return net.conv(net.conv(x, channels), channels, 3, act=act, group=channels)

    x, levels = unit(net.conv(net.x, 16, 3, 2, "Relu"), 16), []
    for stage in range(5):
        x = x if stage == 1 else net.pool(x)
        x = unit(unit(x, net.channels[x]), 64)
        levels.append(x)
    heads, outputs = [unit(levels[4], 64)], []
    for lateral in (levels[3], levels[2]):
        heads.append(unit(net.op("Add", lateral, net.op("Resize", heads[-1], None, DOUBLED)), 64))
    for head in heads:
        for channels in (1, 1, 4, 10):
            places = net.op("Transpose", unit(head, channels, None), perm=[0, 2, 3, 1])
            rows = net.op("Reshape", places, [1, -1, channels])
            outputs.append(net.op("Sigmoid", rows) if channels == 1 else rows)
    return net.model(*outputs)


def _excite_with_gemm(net, x):
    width = net.channels[x]
    flat = net.op("Reshape", net.op("GlobalAveragePool", x), [1, width])
    gate = net.op("HardSigmoid", net.gemm(net.gemm(flat, -(-width // 32) * 8, "Relu"), width), alpha=1 / 6)
    return net.op("Mul", x, net.op("Reshape", gate, [1, width, 1, 1]))


def nanotrack_backbone():
    net, hard, excite = Net([1, 3, 255, 255], 14), "HardSwish", _excite_with_gemm
    x = net.conv(net.x, 16, 3, 2, hard)
    for block in (
        (3, 16, 16, "Relu", 2, excite),
        (3, 72, 24, "Relu", 2),
        (3, 88, 24, "Relu", 1),
        (5, 96, 40, hard, 2, excite),
        *[(5, 240, 40, hard, 1, excite)] * 2,
        (5, 120, 48, hard, 1, excite),
        (5, 144, 48, hard, 1, excite),
        (5, 288, 96, hard, 1, excite),
    ):
        x = inverted_residual(net, x, *block)
    return net.model(x)


def yolo26s_pose():
    net = Net([1, 3, 640, 640])
    op, conv, widths = net.op, partial(net.conv, act="Sigmoid"), net.channels

    def bottleneck(x, shrink=2):
        return op("Add", x, conv(conv(x, widths[x] // shrink, 3), widths[x], 3))

    def c3k(x):
        half = widths[x] // 2
        return conv(net.join(bottleneck(bottleneck(conv(x, half), 1), 1), conv(x, half)), widths[x])

    def attention(x):
        flip, image = partial(op, "Transpose", perm=[0, 1, 3, 2]), [1, 256, 20, 20]
        packed = op("Reshape", net.conv(x, 512), [1, 4, 128, 400])
        query, key, value = op("Split", packed, [32, 32, 64], axis=2, outputs=3)
        weights = op("Softmax", op("Mul", op("MatMul", flip(query), key), 32**-0.5), axis=-1)
        mixed = op("Reshape", op("MatMul", value, flip(weights)), image, channels=256)
        places = net.conv(op("Reshape", value, image, channels=256), 256, 3, group=256)
        x = op("Add", x, net.conv(op("Add", mixed, places), 256))
        return op("Add", x, net.conv(conv(x, 512), 256))

    def halves(x, half):
        return op("Split", conv(x, 2 * half), [half, half], axis=1, outputs=2, channels=half)

    def c3k2(x, channels, inner=c3k, shrink=2):
        first, second = halves(x, channels // shrink)
        return conv(net.join(first, second, inner(second)), channels)

    x = c3k2(conv(conv(net.x, 32, 3, 2), 64, 3, 2), 128, bottleneck, 4)
    fine = c3k2(conv(x, 128, 3, 2), 256, bottleneck, 4)
    medium = c3k2(conv(fine, 256, 3, 2), 256)
    x = c3k2(conv(medium, 512, 3, 2), 512)
    pools = [net.conv(x, 256)]
    for _ in range(3):
        pools.append(net.pool(pools[-1], 5, 1, 2))
    first, second = halves(op("Add", conv(net.join(*pools), 512), x), 256)
    top = conv(net.join(first, attention(second)), 512)
    middle = c3k2(net.join(op("Resize", top, None, DOUBLED), medium), 256)
    heads = [c3k2(net.join(op("Resize", middle, None, DOUBLED), fine), 128)]
    heads.append(c3k2(net.join(conv(heads[0], 128, 3, 2), middle), 256))
    heads.append(c3k2(net.join(conv(heads[1], 256, 3, 2), top), 512, lambda x: attention(bottleneck(x))))

    def branches(layer, channels):
        maps = [net.conv(layer(layer(head)), channels) for head in heads]
        return op("Concat", *(op("Reshape", map_, [1, channels, -1]) for map_ in maps), axis=2)

    sides = branches(lambda x: conv(x, 32, 3), 4)
    scores = branches(lambda x: conv(conv(x, widths[x], 3, group=widths[x]), 128), 1)
    return net.model(_best_poses(net, sides, scores, branches(lambda x: conv(x, 85, 3), 51)))


def _best_poses(net, sides, scores, points):
    op = net.op
    near = op("Sub", net.weight(1, 2, 8400), op("Slice", sides, [0], [2], [1]))
    far = op("Add", net.weight(1, 2, 8400), op("Slice", sides, [2], [4], [1]))
    boxes = op("Mul", op("Concat", near, far, axis=1), net.weight(1, 8400))
    points = op("Reshape", points, [1, 17, 3, -1])
    places = op("Add", op("Slice", points, [0], [2], [2]), net.weight(2, 8400))
    seen = op("Sigmoid", op("Slice", points, [2], [3], [2]))
    points = op("Reshape", op("Concat", op("Mul", places, net.weight(1, 8400)), seen, axis=2), [1, 51, -1])
    rows = op("Transpose", op("Concat", boxes, op("Sigmoid", scores), points, axis=1), perm=[0, 2, 1])
    boxes, scores, points = op("Split", rows, [4, 1, 51], axis=-1, outputs=3)
    _, anchors = op("TopK", op("ReduceMax", scores, axes=[-1], keepdims=0), [300], outputs=2)
    anchors = op("Unsqueeze", anchors, [-1])
    best, order = op("TopK", op("Flatten", op("GatherElements", scores, anchors, axis=1)), [300], outputs=2)
    chosen = op("Gather", op("Flatten", anchors, axis=2), order, axis=0)
    boxes, points = (
        op("GatherElements", values, op("Tile", chosen, [1, 1, width]), axis=1)
        for values, width in ((boxes, 4), (points, 51))
    )
    classes = op("Cast", op("Unsqueeze", op("Mod", order, 1), [-1]), to=1)
    return op("Concat", boxes, op("Unsqueeze", best, [-1]), classes, points, axis=-1)
