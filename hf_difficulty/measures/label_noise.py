import numpy as np

from .probabilities import softmax


class LabelNoise:
    def posterior(self, z, labels):
        k = z.shape[1]
        q = softmax(2 * z) * np.where(np.arange(k) == labels[:, None], 0.95, 0.05 / (k - 1))
        return q / q.sum(1, keepdims=True)


def fit_label_noise(z, labels):
    return LabelNoise()


label_error_given_votes = None
