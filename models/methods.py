"""The methods, by the names that users type. Listing them does not import Keras."""

from typing import NamedTuple


class Method(NamedTuple):
    objective: str  # a class in `objectives`
    trunk: str  # a function in `trunks`

    @property
    def anchored(self) -> bool:
        return self.objective == "Siamese"


ORDER_PARAMETER = "order-parameter"
METHODS = {
    ORDER_PARAMETER: Method("Siamese", "linear"),
    "siamese": Method("Siamese", "dense"),
    "dann": Method("DomainAdversarial", "row_convolution"),
    "cnn-1d": Method("Classifier", "row_convolution"),
    "cnn-2d": Method("Classifier", "image_convolution"),
}
