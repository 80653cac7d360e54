//! The residuals of bundle adjustment (GradBench's `ba`): 49 cameras, 2000 points and 8000 weighted observations.
use crate::workload::*;

mod ba {
    fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    }

    /// Rodrigues' formula.
    fn rotate(r: [f64; 3], p: [f64; 3]) -> [f64; 3] {
        let squared = dot(r, r);
        if squared == 0.0 {
            let turn = cross(r, p);
            return std::array::from_fn(|j| p[j] + turn[j]);
        }
        let angle = squared.sqrt();
        let (sin, cos) = angle.sin_cos();
        let axis = r.map(|r| r / angle);
        let (turn, along) = (cross(axis, p), dot(axis, p) * (1.0 - cos));
        std::array::from_fn(|j| p[j] * cos + turn[j] * sin + axis[j] * along)
    }

    /// A camera is its rotation, centre, focal length, principal point and two radial distortions.
    fn project(camera: &[f64], point: &[f64]) -> [f64; 2] {
        let p = rotate([camera[0], camera[1], camera[2]], std::array::from_fn(|j| point[j] - camera[3 + j]));
        let (u, v) = (p[0] / p[2], p[1] / p[2]);
        let r2 = u * u + v * v;
        let scale = camera[6] * (1.0 + camera[9] * r2 + camera[10] * r2 * r2);
        [u * scale + camera[7], v * scale + camera[8]]
    }

    #[rolldiff::model(wrt(cameras, points, weights), sparse_jacobian)]
    pub fn residuals(
        cameras: &[f64],
        points: &[f64],
        weights: &[f64],
        seen: &[[usize; 2]],
        features: &[[f64; 2]],
        out: &mut [f64],
    ) {
        let (reprojection, penalty) = out.split_at_mut(2 * seen.len());
        for (o, &[c, p]) in seen.iter().enumerate() {
            let pixel = project(&cameras[11 * c..11 * c + 11], &points[3 * p..3 * p + 3]);
            reprojection[2 * o] = weights[o] * (pixel[0] - features[o][0]);
            reprojection[2 * o + 1] = weights[o] * (pixel[1] - features[o][1]);
        }
        for (penalty, w) in penalty.iter_mut().zip(weights) {
            *penalty = 1.0 - w * w;
        }
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    let (n, m, observations) = (49, 2000, 8000);
    let mut cameras = rng.floats(11 * n, -0.3, 0.3);
    for camera in cameras.chunks_mut(11) {
        camera[5] -= 6.0;
        camera[6] += 4.0;
    }
    Inputs {
        outputs: 3 * observations,
        wrt: vec![
            ("cameras", cameras),
            ("points", rng.floats(3 * m, -1.0, 1.0)),
            ("weights", rng.floats(observations, 0.5, 1.0)),
        ],
        data: vec![("features", rng.floats(2 * observations, -1.0, 1.0))],
        tables: vec![("seen", (0..observations).flat_map(|o| [rng.index(n), o * m / observations]).collect())],
        ..Inputs::default()
    }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    let [cameras, points, weights] = ["cameras", "points", "weights"].map(|name| i.floats(name));
    ba::residuals(cameras, points, weights, i.table("seen").as_chunks().0, i.rows("features"), y);
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    let [cameras, points, weights] = ["cameras", "points", "weights"].map(|name| i.floats(name));
    let seen = i.table("seen").as_chunks().0;
    ba::residuals::sparse_jacobian_into(cameras, points, weights, seen, i.rows("features"), y, &mut out.sparse);
}
