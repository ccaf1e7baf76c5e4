"""Feature extractors. Each maps a batch of lattices, as floats, to a batch of feature vectors."""

import keras
import numpy as np
from keras import layers, ops


def batch_norm(scale: float = 1) -> keras.Layer:
    # Trainings last a few hundred steps; the default momentum would still remember the first.
    return layers.BatchNormalization(
        momentum=0.9, gamma_initializer=keras.initializers.Constant(scale)
    )


class Unpack(keras.Layer):
    """Bytes to lattices, by table look-up, so that batches reach the device still packed."""

    def __init__(self, byte_values: np.ndarray, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.byte_values = byte_values.astype("float32")
        self.lattice = shape

    def call(self, packed: keras.KerasTensor) -> keras.KerasTensor:
        if self.byte_values.size:
            table = ops.cast(self.byte_values, self.compute_dtype)
            sites = ops.take(table, ops.cast(packed, "int32"), axis=0)
            sites = ops.reshape(sites, (-1, packed.shape[1] * table.shape[1]))
        else:  # continuous spins
            sites = ops.view(packed, "float32")
        rows, count = self.lattice[0], int(np.prod(self.lattice))
        return ops.reshape(sites[:, :count], (-1, rows, count // rows))


def dense() -> list[keras.Layer]:
    """The Siamese paper's Eqs. 6 and 7."""
    return [
        layers.Flatten(),
        layers.Dense(500, use_bias=False),
        batch_norm(),
        layers.ReLU(),
        layers.Dense(50),
    ]


def row_convolution() -> list[keras.Layer]:
    """The DANN paper's trunk: a kernel three rows high and one lattice wide."""
    return [
        layers.Conv1D(16, 3, padding="same"),
        layers.MaxPooling1D(2),
        layers.Flatten(),
        layers.Activation("sigmoid"),
        layers.Dense(500, use_bias=False),
        batch_norm(),
        layers.Dropout(0.2),
        layers.Activation("hard_sigmoid"),
    ]


def image_convolution() -> list[keras.Layer]:
    """The DANN paper's supervised baseline: a 2D CNN with two poolings."""
    return [
        layers.Lambda(lambda lattices: lattices[..., None]),
        layers.Conv2D(8, 3, padding="same", activation="relu"),
        layers.MaxPooling2D(2, padding="same"),
        layers.Conv2D(16, 3, padding="same", activation="relu"),
        layers.MaxPooling2D(2, padding="same"),
        layers.Flatten(),
        layers.Dense(64, use_bias=False),
        batch_norm(),
        layers.ReLU(),
    ]


def pooled_convolution() -> list[keras.Layer]:
    """For confusion: how often some local patterns occur, seen through noise of a fixed size.

    A sharp-eyed network tells neighbouring control values apart anywhere on a large lattice, and
    for directed percolation does so best deep in the active phase. A blurred one does so only
    where the patterns change fast.
    """
    return [
        layers.Lambda(lambda lattices: lattices[..., None]),
        layers.Conv2D(16, 2, strides=2, padding="same"),
        layers.ReLU(max_value=1.0),  # or the weights would outgrow the noise
        layers.GlobalAveragePooling2D(),
        layers.GaussianNoise(0.2),
        batch_norm(),
        layers.Dense(64, activation="relu"),
        layers.Dense(32, activation="relu"),
    ]


def linear() -> list[keras.Layer]:
    """For motif histograms. Without a hidden layer the embedding stays a local observable."""
    # The penalty erases what is left of the random start, so that seeds agree.
    return [layers.Dense(8, use_bias=False, kernel_regularizer=keras.regularizers.L2(0.01))]
