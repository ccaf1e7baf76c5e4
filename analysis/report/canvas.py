"""A matplotlib figure that shows itself in a notebook, with no need of pyplot."""

import io

from matplotlib.figure import Figure


class Canvas(Figure):
    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()
