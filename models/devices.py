"""Whether networks can train on the GPU that this process was given."""

import keras


def gpu_fault() -> str | None:
    """Why they cannot, or None if they can. Backends other than TensorFlow are trusted."""
    if keras.backend.backend() != "tensorflow":
        return None
    import tensorflow as tf

    if not tf.config.list_physical_devices("GPU"):
        return "it finds none"
    try:  # A card may be listed, and still be too old or too new for this build's kernels.
        with tf.device("GPU:0"):
            square = tf.tanh(tf.ones((2, 2)))
            tf.matmul(square, square).numpy()
    except (tf.errors.OpError, RuntimeError) as error:
        return str(error).partition("\n")[0]
    return None
