//! Hydrogen burning in oxygen, with each reaction typed out. The rate constants are made up.

use crate::timing::{batch, print_row};
use crate::{check, scattered};
use rolldiff::{Sparse, model};

with_plain_twin! {
    #[model(wrt(state), sparse_jacobian)]
    pub fn rates(state: &[f64; 9], change: &mut [f64; 9]) {
        let [h2, o2, h2o, h, o, oh, ho2, h2o2, temperature] = *state;
        let arrhenius = |factor: f64, activation: f64| factor * (-activation / temperature).exp();
        let third_body: f64 = 2.5 * h2 + o2 + 12.0 * h2o;

        let r1: f64 = arrhenius(35.0, 8.4) * h * o2 - arrhenius(1.1, 0.2) * o * oh;
        let r2: f64 = arrhenius(5.1, 3.2) * o * h2 - arrhenius(2.6, 2.4) * h * oh;
        let r3: f64 = arrhenius(21.0, 1.7) * h2 * oh - arrhenius(23.0, 9.2) * h2o * h;
        let r4: f64 = arrhenius(3.0, 6.7) * o * h2o - 0.15 * oh * oh;
        let r5: f64 = 0.7 * h * h * third_body;
        let r6: f64 = 0.1 * o * o * third_body;
        let r7: f64 = 3.8 * h * oh * third_body / temperature.powi(2);
        let r8: f64 = 1.5 * h * o2 * third_body / (1.0 + 0.3 * third_body);
        let r9: f64 = arrhenius(16.0, 0.4) * ho2 * h;
        let r10: f64 = arrhenius(71.0, 0.15) * ho2 * h;
        let r11: f64 = 32.0 * ho2 * o;
        let r12: f64 = 29.0 * ho2 * oh;
        let r13: f64 = arrhenius(42.0, 6.0) * ho2 * ho2;
        let r14: f64 = arrhenius(290.0, 24.0) * h2o2 * third_body;
        let r15: f64 = arrhenius(24.0, 2.0) * h2o2 * h;
        let r16: f64 = arrhenius(5.8, 4.8) * h2o2 * oh;

        change[0] = -r2 - r3 + r5 + r9;
        change[1] = -r1 + r6 - r8 + r9 + r11 + r12 + r13;
        change[2] = r3 - r4 + r7 + r12 + r15 + r16;
        change[3] = -r1 + r2 + r3 - 2.0 * r5 - r7 - r8 - r9 - r10 - r15;
        change[4] = r1 - r2 - r4 - 2.0 * r6 - r11;
        change[5] = r1 + r2 - r3 + 2.0 * r4 - r7 + 2.0 * r10 + r11 - r12 + 2.0 * r14 + r15 - r16;
        change[6] = r8 - r9 - r10 - r11 - r12 - 2.0 * r13 + r16;
        change[7] = r13 - r14 - r15 - r16;
        change[8] = (-0.7 * r1 + 0.6 * r3 + 4.4 * r5 + 5.0 * r7 + 2.0 * r8 + 2.9 * r12) / (h2 + o2 + 1.4 * h2o);
    }
}

fn rates_at(x: &[f64]) -> Vec<f64> {
    let mut change: [f64; 9] = [0.0; 9];
    plain::rates(x.try_into().unwrap(), &mut change);
    change.to_vec()
}

pub fn report() {
    let state: &[f64; 9] = &scattered(4, 9, 0.5, 1.5).try_into().unwrap();
    let [mut first, mut second, mut third] = [[0.0; 9]; 3];
    let mut jacobian: Sparse<f64> = rates::sparse_jacobian(state, &mut first);
    check::sparse(state, rates_at, &jacobian);

    print_row(
        "reaction network, 16 reactions",
        batch(|| plain::rates(state, &mut first)),
        batch(|| rates(state, &mut second)),
        vec![(
            "sparse_jacobian",
            batch(|| rates::sparse_jacobian_into(state, &mut third, &mut jacobian)),
        )],
    );
}
