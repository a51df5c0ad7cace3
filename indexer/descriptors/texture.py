import cv2
import numpy as np

LENGTH = {"roi": 19, "film": 19}


def describe(picture):
    x = picture.pixels.astype("f")
    m = np.ones(x.shape, bool) if picture.mask is None else (picture.mask == 128) | (picture.mask == 192)
    f = list(np.percentile(x[m], [2, 10, 25, 50, 75, 90, 98]))
    for l in range(4):
        b = (x - cv2.GaussianBlur(x, (0, 0), 1.5))[m]
        b = b - b.mean()
        s = b.std() + 1e-3
        u = b / s
        f += [np.log(s), (u * u * u).mean(), np.log((u * u * u * u).mean() + 1e-3)]
        x = cv2.pyrDown(x)
        m = m[::2, ::2]
    return np.array(f, "f")
