"""The methods, by the names that users type. Listing them does not import Keras."""

ORDER_PARAMETER = "order-parameter"

# Each objective's class in `objectives`.
OBJECTIVES = {
    "siamese": "Siamese",
    "classifier": "Classifier",
    "dann": "DomainAdversarial",
    "confusion": "Confusion",
}

# The papers' methods: each one's objective, and its function in `trunks`.
METHODS = {
    "siamese": ("siamese", "dense"),
    "dann": ("dann", "row_convolution"),
    "cnn-1d": ("classifier", "row_convolution"),
    "cnn-2d": ("classifier", "image_convolution"),
    "confusion": ("confusion", "pooled_convolution"),
}
