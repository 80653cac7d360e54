void lennard_jones(const double* __restrict pos, const Inputs& in, double* __restrict y) {
    const size_t n = in.x.size / 3;
    const double epsilon = in.p[0], sigma = in.p[1];
    double energy = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = i + 1; j < n; j++) {
            double dx = pos[3 * i] - pos[3 * j], dy = pos[3 * i + 1] - pos[3 * j + 1], dz = pos[3 * i + 2] - pos[3 * j + 2];
            double s2 = sigma * sigma / (dx * dx + dy * dy + dz * dz), s6 = s2 * s2 * s2;
            energy += 4 * epsilon * (s6 * s6 - s6);
        }
    *y = energy;
}

GRADIENT(lennard_jones)
