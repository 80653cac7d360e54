#!/usr/bin/env python3
"""Prints references.txt: a function, a point, its value and four derivatives. Needs mpmath."""

import mpmath as mp

mp.mp.dps = 400
AROUND_ZERO = [-26, -5.5, -1.25, -1e-3, 1e-30, 1e-8, 0.3, 0.84375, 1.25, 2.9, 6, 12, 26]
OF_GAMMA = [-30.25, -2.5, -0.999, -1e-5, 1e-20, 0.01, 0.5, 1, 1.25, 2, 3.7, 9.99, 10, 33.5, 160]
POSITIVE = [1e-8, 0.01, 0.5, 1.5, 3, 7.5, 25, 300, 1e5]
FUNCTIONS = {
    "erf": (mp.erf, AROUND_ZERO),
    "erfc": (mp.erfc, AROUND_ZERO),
    "tgamma": (mp.gamma, OF_GAMMA),
    "lgamma": (lambda x: mp.log(abs(mp.gamma(x))), OF_GAMMA + [1e4, 1e15]),
    "j0": (lambda x: mp.besselj(0, x), POSITIVE + [-2.0]),
    "j1": (lambda x: mp.besselj(1, x), POSITIVE + [-2.0]),
    "y0": (lambda x: mp.bessely(0, x), POSITIVE),
    "y1": (lambda x: mp.bessely(1, x), POSITIVE),
}

for name, (function, points) in FUNCTIONS.items():
    for point in points:
        with mp.workdps(400 if name.startswith("erf") else 60):
            derivatives = mp.diffs(function, mp.mpf(point), 4)
            print(name, float(point), *(float(derivative) for derivative in derivatives))
