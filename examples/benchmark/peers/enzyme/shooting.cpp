struct State {
    double x, y, z;
};

inline State advance(State s, double h, State slope) { return {s.x + h * slope.x, s.y + h * slope.y, s.z + h * slope.z}; }

void shooting(const double* __restrict x, const Inputs& in, double* __restrict y) {
    const double sigma = x[0], rho = x[1], beta = x[2], dt = in.p[600], *__restrict observed = in.p.data;
    auto rhs = [=](State s) { return State{sigma * (s.y - s.x), s.x * (rho - s.z) - s.y, s.x * s.y - beta * s.z}; };
    State s{x[3], x[4], x[5]};
    double loss = 0;
    for (size_t step = 0; step < 200; step++) {
        State k1 = rhs(s), k2 = rhs(advance(s, 0.5 * dt, k1)), k3 = rhs(advance(s, 0.5 * dt, k2)), k4 = rhs(advance(s, dt, k3));
        s = advance(s, dt / 6, advance(advance(advance(k1, 2, k2), 2, k3), 1, k4));
        double dx = s.x - observed[3 * step], dy = s.y - observed[3 * step + 1], dz = s.z - observed[3 * step + 2];
        loss += dx * dx + dy * dy + dz * dz;
    }
    *y = loss;
}

GRADIENT(shooting)
