// The `self` of a model that is a method, and what a call has left in it. Both rustc and the oracle
// run this.

pub fn subject(c: f64, k: usize) -> Subject {
    let feed = (k != 1).then_some(c);
    Subject { gain: c, feed, weights: [c, 0.5, -1.5], all: usize::MAX, cursor: k, last: 0.25,
        work: [0.5, c, 1.5] }
}

pub fn state(subject: &Subject) -> [f64; 5] {
    [subject.cursor as f64, subject.last, subject.work[0], subject.work[1], subject.work[2]]
}
