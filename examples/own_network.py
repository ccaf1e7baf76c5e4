"""A network of your own: a trunk, under one of critsweep's objectives."""


class SmallPerceptron:
    objective = "siamese"  # or classifier, dann, confusion

    def layers(self):
        """From a batch of (rows, columns) site values to a batch of feature vectors."""
        from keras import layers  # here, so that `critsweep plan` need not load TensorFlow

        return [layers.Flatten(), layers.Dense(64, activation="relu"), layers.Dense(16)]
