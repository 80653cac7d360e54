//! The residuals of hand tracking (GradBench's `ht`, without surface coordinates): 26 pose parameters move 22 bones,
//! which carry 544 skinned vertices, of which 100 are matched to points.
use crate::workload::*;

mod ht {
    /// The first three rows of a homogeneous transform.
    pub type Affine = [[f64; 4]; 3];

    pub struct Hand<'a> {
        /// The root is bone 0, and parents come before their children.
        pub parents: &'a [usize],
        pub rest: &'a [Affine],
        pub unbind: &'a [Affine],
        pub vertices: &'a [[f64; 3]],
        /// For each vertex, the weight of each bone.
        pub skin: &'a [f64],
    }

    fn compose(a: &Affine, b: &Affine) -> Affine {
        let mut c = [[0.0; 4]; 3];
        for i in 0..3 {
            for j in 0..4 {
                c[i][j] = (0..3).map(|k| a[i][k] * b[k][j]).sum();
            }
            c[i][3] += a[i][3];
        }
        c
    }

    fn apply(a: &Affine, p: [f64; 3]) -> [f64; 3] {
        std::array::from_fn(|i| a[i][0] * p[0] + a[i][1] * p[1] + a[i][2] * p[2] + a[i][3])
    }

    /// A turn about x, and then about z.
    fn joint(flex: f64, spread: f64) -> Affine {
        let ((sx, cx), (sz, cz)) = (flex.sin_cos(), spread.sin_cos());
        [[cz, -sz * cx, sz * sx, 0.0], [sz, cz * cx, -cz * sx, 0.0], [0.0, sx, cx, 0.0]]
    }

    /// A rotation vector, and then a translation.
    fn placement(pose: &[f64]) -> Affine {
        let angle = (pose[0] * pose[0] + pose[1] * pose[1] + pose[2] * pose[2]).sqrt();
        let (x, y, z) = (pose[0] / angle, pose[1] / angle, pose[2] / angle);
        let (s, c) = angle.sin_cos();
        let t = 1.0 - c;
        [
            [t * x * x + c, t * x * y - s * z, t * x * z + s * y, pose[3]],
            [t * x * y + s * z, t * y * y + c, t * y * z - s * x, pose[4]],
            [t * x * z - s * y, t * y * z + s * x, t * z * z + c, pose[5]],
        ]
    }

    #[rolldiff::model(wrt(pose), jacobian)]
    pub fn residuals(pose: &[f64], hand: &Hand, matches: &[usize], points: &[[f64; 3]], out: &mut [f64]) {
        let bones = hand.parents.len();
        let mut angles = vec![[0.0; 2]; bones];
        for (finger, a) in pose[6..].chunks(4).enumerate() {
            angles[4 * finger + 2] = [a[0], a[1]];
            angles[4 * finger + 3][0] = a[2];
            angles[4 * finger + 4][0] = a[3];
        }
        let mut absolute = vec![[[0.0; 4]; 3]; bones];
        for b in 0..bones {
            let relative = compose(&hand.rest[b], &joint(angles[b][0], angles[b][1]));
            absolute[b] = if b == 0 { relative } else { compose(&absolute[hand.parents[b]], &relative) };
        }
        let transforms: Vec<Affine> = absolute.iter().zip(hand.unbind).map(|(a, unbind)| compose(a, unbind)).collect();

        let global = placement(pose);
        let mut skinned = Vec::with_capacity(hand.vertices.len());
        for (&vertex, weights) in hand.vertices.iter().zip(hand.skin.chunks(bones)) {
            let mut blend = [0.0; 3];
            for (transform, weight) in transforms.iter().zip(weights) {
                let moved = apply(transform, vertex);
                for j in 0..3 {
                    blend[j] += weight * moved[j];
                }
            }
            skinned.push(apply(&global, blend));
        }
        for (i, (&vertex, point)) in matches.iter().zip(points).enumerate() {
            for j in 0..3 {
                out[3 * i + j] = point[j] - skinned[vertex][j];
            }
        }
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    let (bones, vertices, points) = (22, 544, 100);
    let mut near_identity = || (0..12 * bones).map(|at| f64::from(at % 12 % 5 == 0) + rng.float(-0.2, 0.2)).collect();
    let (rest, unbind) = (near_identity(), near_identity());
    let mut skin = vec![0.0; vertices * bones];
    for weights in skin.chunks_mut(bones) {
        [0.4, 0.3, 0.2, 0.1].iter().for_each(|share| weights[rng.index(bones)] += share);
    }
    Inputs {
        outputs: 3 * points,
        wrt: vec![("pose", rng.floats(26, -0.8, 0.8))],
        data: vec![
            ("rest", rest),
            ("unbind", unbind),
            ("vertices", rng.floats(3 * vertices, -1.0, 1.0)),
            ("skin", skin),
            ("points", rng.floats(3 * points, -1.0, 1.0)),
        ],
        tables: vec![
            ("parents", (0..bones).map(|b| if b % 4 == 1 { 0 } else { b.max(1) - 1 }).collect()),
            ("matches", rng.indices(points, vertices)),
        ],
        ..Inputs::default()
    }
}

fn hand(i: &Inputs) -> ht::Hand<'_> {
    let [rest, unbind] = ["rest", "unbind"].map(|name| i.rows(name).as_chunks().0);
    ht::Hand { parents: i.table("parents"), rest, unbind, vertices: i.rows("vertices"), skin: i.floats("skin") }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    ht::residuals(i.floats("pose"), &hand(i), i.table("matches"), i.rows("points"), y);
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    ht::residuals::jacobian_into(i.floats("pose"), &hand(i), i.table("matches"), i.rows("points"), y, &mut out.dense);
}
