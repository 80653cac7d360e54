void rosenbrock(const double* __restrict x, const Inputs& in, double* __restrict y) {
    const double a = in.p[0];
    double total = 0;
    for (size_t i = 0; i < 999; i++) {
        double valley = x[i + 1] - x[i] * x[i], gap = 1 - x[i];
        total += a * valley * valley + gap * gap;
    }
    *y = total;
}

GRADIENT(rosenbrock)
