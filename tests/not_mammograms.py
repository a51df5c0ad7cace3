"""Images that must never get a density label: scikit-image's bundled photographs in gray, text and noise."""

import cv2
import numpy as np
import skimage.data

PHOTOGRAPHS = (
    "astronaut brick camera cat cell checkerboard clock coffee coins grass gravel horse hubble_deep_field "
    "immunohistochemistry microaneurysms moon page retina rocket shepp_logan_phantom text"
)


def not_mammograms():
    images, random = {}, np.random.default_rng(0)
    for name in PHOTOGRAPHS.split():
        gray = np.atleast_3d(getattr(skimage.data, name)())[..., :3].mean(axis=2)
        images |= {name: gray, f"{name}-corner": gray[: len(gray) // 2, gray.shape[1] // 2 :]}
    images["uniform-noise"] = random.random((1024, 1024))
    for sigma in (0.1, 1, 3, 8, 20):
        images[f"noise-{sigma}"] = cv2.GaussianBlur(random.normal(size=(600, 600)), (0, 0), sigma)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(300)] * 2)) + 1e-3
    for slope in (1, 1.5):  # 1.5 is the slope of breast tissue's own spectrum
        images[f"clouds-{slope}"] = np.fft.ifft2(np.fft.fft2(random.normal(size=(300, 300))) / frequency**slope).real
    images["letter"] = np.full((900, 700), 255, np.uint8)
    for line in range(20):
        cv2.putText(images["letter"], "The quick brown fox jumps", (30, 50 + 40 * line), 0, 1, 0, 2)
    return {name: cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U) for name, image in images.items()}
