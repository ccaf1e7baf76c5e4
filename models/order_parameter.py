"""An order parameter that breaks a symmetry: the length of a linear map of Fourier amplitudes.

With the amplitudes, that is a convolution, Fourier pooling and a square. Training gives every
ordered state the same length. Otherwise the variance has a plateau where it should have a peak.
"""

import keras
import numpy as np
from keras import ops

from critsweep.models.schedule import Training

_STEPS, _RATE = 200, 0.01
_TETHER = 0.02  # to the start, in whatever the ordered states leave open


def equalise(start: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, Training]:
    """The map near `start` under which the rows of `ordered` differ least in length."""

    def unevenness(_: object, components: keras.KerasTensor) -> keras.KerasTensor:
        square = ops.sum(ops.square(components), axis=1)
        return ops.var(square) / ops.square(ops.mean(square))

    def tether(kernel: keras.KerasTensor) -> keras.KerasTensor:
        return _TETHER * ops.sum(ops.square(kernel - start.astype("float32"))) / start.shape[1]

    layer = keras.layers.Dense(start.shape[1], use_bias=False, kernel_regularizer=tether)
    model = keras.Sequential([keras.Input(start.shape[:1]), layer])
    layer.set_weights([start])
    rate = keras.optimizers.schedules.CosineDecay(_RATE, _STEPS)
    model.compile(keras.optimizers.Adam(rate), unevenness)
    inputs = (ordered / np.linalg.norm(ordered @ start, axis=1).mean()).astype("float32")
    loss = float([model.train_on_batch(inputs, inputs) for _ in range(_STEPS)][-1])
    return layer.get_weights()[0], Training(loss, _STEPS, bool(np.isfinite(loss)))
