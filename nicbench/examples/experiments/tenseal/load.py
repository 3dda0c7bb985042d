"""Runs on the device: `load.py SCHEME DEGREE OPERATION SECONDS` times one operation, on one thread.

It prints JSON, with how far the last result lies from the same arithmetic in the clear.
"""

import json
import random
import sys
import time

import tenseal


def main(scheme, degree, operation, seconds):
    draw = random.Random(1)
    if scheme == "ckks":
        context = tenseal.context(
            tenseal.SCHEME_TYPE.CKKS, degree, coeff_mod_bit_sizes=[60, 40, 40, 60], n_threads=1
        )
        context.global_scale = 2**40
        vector = tenseal.ckks_vector
        a, b = ([draw.uniform(1, 2) for _ in range(degree // 2)] for _ in "ab")
    else:
        context = tenseal.context(tenseal.SCHEME_TYPE.BFV, degree, 786433, n_threads=1)
        vector = tenseal.bfv_vector
        a, b = ([draw.randint(1, 500) for _ in range(degree // 2)] for _ in "ab")
    hidden_a, hidden_b = vector(context, a), vector(context, b)
    work, expected = {
        "encrypt": (lambda: vector(context, a), a),
        "add": (lambda: hidden_a + hidden_b, [a[at] + b[at] for at in range(len(a))]),
        "multiply": (lambda: hidden_a * hidden_b, [a[at] * b[at] for at in range(len(a))]),
        "decrypt": (hidden_a.decrypt, a),
    }[operation]

    result, count, start = work(), 0, time.perf_counter()
    while not count or time.perf_counter() - start < seconds:
        result = work()
        count += 1
    elapsed = time.perf_counter() - start

    clear = result if operation == "decrypt" else result.decrypt()
    error = max(abs(clear[at] - wanted) for at, wanted in enumerate(expected))
    print(json.dumps({"count": count, "seconds": elapsed, "error": error}))


main(sys.argv[1], int(sys.argv[2]), sys.argv[3], float(sys.argv[4]))
