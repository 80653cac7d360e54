//! The neo-Hookean energy of a cube of 3072 tetrahedra, by the positions of its 729 nodes.
use crate::workload::*;

mod solid {
    pub type Matrix = [[f64; 3]; 3];

    pub fn determinant(m: &Matrix) -> f64 {
        m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) - m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0])
            + m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0])
    }

    /// The edges from the first corner, as columns.
    pub fn edges(nodes: &[[f64; 3]], tet: &[usize; 4]) -> Matrix {
        std::array::from_fn(|i| std::array::from_fn(|j| nodes[tet[j + 1]][i] - nodes[tet[0]][i]))
    }

    fn density(f: &Matrix, mu: f64, lambda: f64) -> f64 {
        let stretch: f64 = f.iter().flatten().map(|f| f * f).sum();
        let log_j = determinant(f).ln();
        0.5 * mu * (stretch - 3.0) - mu * log_j + 0.5 * lambda * log_j * log_j
    }

    #[rolldiff::model(wrt(nodes), sparse_hessian)]
    pub fn energy(
        nodes: &[[f64; 3]],
        tets: &[[usize; 4]],
        inverses: &[Matrix],
        volumes: &[f64],
        mu: f64,
        lambda: f64,
    ) -> f64 {
        let mut total = 0.0;
        for ((tet, inverse), volume) in tets.iter().zip(inverses).zip(volumes) {
            let d = edges(nodes, tet);
            let f: Matrix =
                std::array::from_fn(|i| std::array::from_fn(|j| (0..3).map(|k| d[i][k] * inverse[k][j]).sum()));
            total += volume * density(&f, mu, lambda);
        }
        total
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    let side = 9;
    let strides = [1, side, side * side];
    let place = |node: usize| strides.map(|stride| node / stride % side);
    let rest: Vec<_> =
        (0..side * side * side).map(|node| place(node).map(|i| i as f64 + rng.float(-0.1, 0.1))).collect();
    let (mut tets, mut inverses, mut volumes) = (vec![], vec![], vec![]);
    for node in (0..rest.len()).filter(|&node| place(node).iter().all(|i| i + 1 < side)) {
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let [a, b, c] = order.map(|axis| strides[axis]);
            let tet = [node, node + a, node + a + b, node + a + b + c];
            let m = solid::edges(&rest, &tet);
            let (det, at) = (solid::determinant(&m), |i: usize, j: usize| m[i % 3][j % 3]);
            let cofactor =
                |i: usize, j: usize| at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1);
            tets.extend(tet);
            inverses.extend((0..9).map(|k| cofactor(k % 3, k / 3) / det));
            volumes.push(det.abs() / 6.0);
        }
    }
    Inputs {
        outputs: 1,
        wrt: vec![("nodes", rest.iter().flatten().map(|x| 1.1 * x + rng.float(-0.05, 0.05)).collect())],
        data: vec![("inverses", inverses), ("volumes", volumes), ("lame", vec![1.0, 4.0])],
        tables: vec![("tets", tets)],
        ..Inputs::default()
    }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    let (tets, inverses, lame) = (i.table("tets").as_chunks().0, i.rows("inverses").as_chunks().0, i.floats("lame"));
    y[0] = solid::energy(i.rows("nodes"), tets, inverses, i.floats("volumes"), lame[0], lame[1]);
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    let (tets, inverses, lame) = (i.table("tets").as_chunks().0, i.rows("inverses").as_chunks().0, i.floats("lame"));
    let (nodes, volumes) = (i.rows("nodes"), i.floats("volumes"));
    y[0] = solid::energy::sparse_hessian_into(nodes, tets, inverses, volumes, lame[0], lame[1], &mut out.sparse);
}
