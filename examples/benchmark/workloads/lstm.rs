//! The loss of an LSTM with diagonal weights (GradBench's `lstm`): 2 layers of 14 cells, over 1024 characters.
use crate::workload::*;

mod lstm {
    fn sigmoid(x: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }

    /// Advances one layer, and replaces `x` by its output.
    fn step(params: &[f64], hidden: &mut [f64], cell: &mut [f64], x: &mut [f64]) {
        let b = x.len();
        let (weight, bias) = params.split_at(4 * b);
        for j in 0..b {
            let forget = sigmoid(x[j] * weight[j] + bias[j]);
            let input = sigmoid(hidden[j] * weight[b + j] + bias[b + j]);
            let output = sigmoid(x[j] * weight[2 * b + j] + bias[2 * b + j]);
            let change = (hidden[j] * weight[3 * b + j] + bias[3 * b + j]).tanh();
            cell[j] = cell[j] * forget + input * change;
            hidden[j] = output * cell[j].tanh();
            x[j] = hidden[j];
        }
    }

    #[rolldiff::model(wrt(layers, extra), gradient)]
    pub fn loss(layers: &[f64], extra: &[f64], start: &[f64], text: &[f64]) -> f64 {
        let b = extra.len() / 3;
        let steps = text.len() / b - 1;
        let (mut state, mut x) = (start.to_vec(), vec![0.0; b]);
        let mut total = 0.0;
        for t in 0..steps {
            for j in 0..b {
                x[j] = text[t * b + j] * extra[j];
            }
            for (params, state) in layers.chunks(8 * b).zip(state.chunks_mut(2 * b)) {
                let (hidden, cell) = state.split_at_mut(b);
                step(params, hidden, cell, &mut x);
            }
            for j in 0..b {
                x[j] = x[j] * extra[b + j] + extra[2 * b + j];
            }
            let norm = (2.0 + x.iter().map(|x| x.exp()).sum::<f64>()).ln();
            let next = &text[(t + 1) * b..(t + 2) * b];
            total += next.iter().zip(&x).map(|(bit, x)| bit * (x - norm)).sum::<f64>();
        }
        -total / (steps * b) as f64
    }
}

pub fn inputs(rng: &mut Rng) -> Inputs {
    let (layers, b, characters) = (2, 14, 1024);
    let text = rng.indices(characters * b, 2).iter().map(|&bit| bit as f64).collect();
    Inputs {
        outputs: 1,
        wrt: vec![("layers", rng.floats(layers * 8 * b, -1.0, 1.0)), ("extra", rng.floats(3 * b, -1.0, 1.0))],
        data: vec![("start", rng.floats(layers * 2 * b, 0.0, 1.0)), ("text", text)],
        ..Inputs::default()
    }
}

pub fn value(i: &Inputs, y: &mut [f64]) {
    let [layers, extra, start, text] = ["layers", "extra", "start", "text"].map(|name| i.floats(name));
    y[0] = lstm::loss(layers, extra, start, text);
}

#[cfg(derivative)]
pub fn derivative(i: &Inputs, y: &mut [f64], out: &mut Out) {
    let [layers, extra, start, text] = ["layers", "extra", "start", "text"].map(|name| i.floats(name));
    y[0] = lstm::loss::gradient_into(layers, extra, start, text, &mut out.dense);
}
