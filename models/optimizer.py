"""Adam. With millions of weights and small batches, its update is most of a training step."""

import keras
from keras import ops


class FusedAdam(keras.optimizers.Adam):
    """The same update in one pass over memory, where TensorFlow without XLA would make a dozen."""

    def update_step(self, gradient: object, variable: keras.Variable, learning_rate: float) -> None:
        import tensorflow as tf

        index = self._get_variable_index(variable)
        step = ops.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=ops.power(self.beta_1, step),
            beta2_power=ops.power(self.beta_2, step),
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


def adam() -> keras.optimizers.Adam:
    return FusedAdam() if keras.backend.backend() == "tensorflow" else keras.optimizers.Adam()
