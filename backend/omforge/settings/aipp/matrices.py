"""The vendor's colour conversions: nine coefficients scaled by 256, row by row, and three biases."""

from typing import NamedTuple


class Conversion(NamedTuple):
    matrix: tuple[int, ...]
    bias: tuple[int, ...]

    def with_rows(self, *order: int) -> "Conversion":
        """The output channels in another order. The biases stay: those of U and V are alike."""
        return Conversion(tuple(c for row in order for c in self.matrix[3 * row : 3 * row + 3]), self.bias)


_FULL, _LIMITED = (0, 128, 128), (16, 128, 128)

YUV_TO_RGB = {
    "BT.601 full": Conversion((256, 0, 359, 256, -88, -183, 256, 454, 0), _FULL),
    "BT.601 limited": Conversion((298, 0, 409, 298, -100, -208, 298, 516, 0), _LIMITED),
    "BT.709 full": Conversion((256, 0, 403, 256, -48, -120, 256, 475, 0), _FULL),
    "BT.709 limited": Conversion((298, 0, 459, 298, -55, -136, 298, 541, 0), _LIMITED),
}
RGB_TO_YUV = {
    "BT.601 full": Conversion((77, 150, 29, -43, -85, 128, 128, -107, -21), _FULL),
    "BT.601 limited": Conversion((66, 129, 25, -38, -74, 112, 112, -94, -18), _LIMITED),
    "BT.709 full": Conversion((55, 183, 19, -29, -99, 128, 128, -116, -12), _FULL),
    "BT.709 limited": Conversion((47, 157, 16, -26, -87, 112, 112, -102, -10), _LIMITED),
}
YUV_TO_GREY = Conversion((256, 0, 0, 0, 0, 0, 0, 0, 0), (0, 0, 0))
RGB_TO_GREY = Conversion((76, 150, 30, 0, 0, 0, 0, 0, 0), (0, 0, 0))

STANDARDS = tuple(YUV_TO_RGB)
JPEG = "BT.601 full"

# What atc takes for each coefficient that a file leaves out.
DEFAULT_FROM_YUV = YUV_TO_RGB["BT.601 limited"].with_rows(2, 1, 0)
DEFAULT_FROM_RGB = RGB_TO_YUV["BT.601 limited"]
