"""The methods, by the names that users type. Listing them does not import Keras."""

ORDER_PARAMETER = "order-parameter"

# Each objective's class in `objectives`.
OBJECTIVES = {
    "siamese": "Siamese",
    "classifier": "Classifier",
    "dann": "DomainAdversarial",
    "confusion": "Confusion",
}

# Each method's objective, and its function in `trunks`.
METHODS = {
    ORDER_PARAMETER: ("siamese", "linear"),
    "siamese": ("siamese", "dense"),
    "dann": ("dann", "row_convolution"),
    "cnn-1d": ("classifier", "row_convolution"),
    "cnn-2d": ("classifier", "image_convolution"),
    "confusion": ("confusion", "pooled_convolution"),
}
