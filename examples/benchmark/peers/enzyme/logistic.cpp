void logistic(const double* __restrict weights, const Inputs& in, double* __restrict y) {
    const size_t n = in.x.size, rows = in.p.size / (n + 1);
    const double *__restrict features = in.p.data, *__restrict labels = features + rows * n;
    double loss = 0;
    for (size_t i = 0; i < rows; i++) {
        double z = 0;
        for (size_t j = 0; j < n; j++) z += features[i * n + j] * weights[j];
        loss += std::log1p(std::exp(z)) - labels[i] * z;
    }
    *y = loss;
}

GRADIENT(logistic)
