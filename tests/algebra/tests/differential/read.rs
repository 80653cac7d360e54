//! glam and num-complex, whose source is read. These rows cover each kind of type, and each function
//! that takes a shortcut.

use glam::{DAffine3, DMat3, DMat4, DQuat, DVec3};
use num_complex::Complex64;

fn vector(draw: &mut crate::draw::Draw) -> DVec3 {
    let turn = draw.scaled_axis();
    DVec3::new(turn.x, turn.y, turn.z)
}

differential! { [__unchecked] |draw| (u: DVec3 = vector(draw), v: DVec3 = vector(draw)) { assert!(u.is_finite() && v.is_finite()); }
    glam_vectors: [f64; 3] = (u.cross(v).normalize_or_zero() * u.dot(v) + u.lerp(v, 0.3) / 2.0).to_array();
    glam_rotation: [f64; 3] = (DQuat::from_scaled_axis(u) * v).to_array();
    glam_logarithm: [f64; 3] = (DQuat::from_scaled_axis(u) * DQuat::from_rotation_x(v.x)).to_scaled_axis().to_array();
    glam_slerp: [f64; 4] = DQuat::from_scaled_axis(u).slerp(DQuat::from_scaled_axis(v), 0.3).to_array();
    glam_matrix: f64 = (DMat3::from_cols(u, v, DVec3::Z) + DMat3::IDENTITY).transpose().determinant();
    glam_transforms: [f64; 3] = {
        let pose = DAffine3::from_rotation_translation(DQuat::from_rotation_z(u.z), v);
        (DMat4::from_translation(u) * DMat4::from(pose.inverse())).transform_point3(u + 1.0).to_array()
    };
}

differential! { [__unchecked] |draw| (z: Complex64 = Complex64::new(draw.float(), draw.float()), w: Complex64 = Complex64::new(draw.float(), draw.float())) {}
    complex_arithmetic: Complex64 = (z * w.conj() - 2.0) / (w + Complex64::I) + Complex64::ONE;
    complex_polar: Complex64 = Complex64::from_polar(z.norm(), w.arg());
    complex_roots: [Complex64; 2] = [z.sqrt(), w.cbrt()];
    complex_powers: [Complex64; 3] = [z.exp(), z.ln(), z.powf(w.re)];
}
