//! Slice access, length checks and scratch memory.

use crate::allocations::allocations_in;
use rolldiff::__private::{self as rt, Scratch};

#[test]
fn access_out_of_range_does_nothing() {
    let mut values = [1.0, 2.0];
    for index in [-1, 2, 1 << 32, i64::MIN, i64::MAX] {
        assert_eq!(rt::get(&values, index), 0.0);
        rt::set(&mut values, index, 9.0);
        rt::add(&mut values, index, 9.0);
    }
    rt::set(&mut values, 0, 5.0);
    rt::add(&mut values, 1, 5.0);
    assert_eq!([rt::get(&values, 0), rt::get(&values, 1)], [5.0, 7.0]);
}

#[test]
#[should_panic(expected = "buffer `g` has length 4, but length 3 is needed")]
fn a_wrong_length_is_named() {
    rt::check_len("v", 3, 3);
    rt::check_len("g", 4, 3);
}

#[test]
#[should_panic(expected = "use the sparse form")]
fn a_dense_size_that_overflows_in_bytes_suggests_the_sparse_form() {
    rt::dense_len(usize::MAX / 8, 2);
}

#[test]
fn scratch_keeps_its_contents_as_it_grows() {
    let mut slice = Scratch::<f32>::take();
    slice.reserve(-5);
    slice.reserve(3);
    slice[2] = 7.0;
    slice.reserve(1000);
    assert!(slice.len() >= 1000 && slice[2] == 7.0);

    let mut stack = Scratch::<i64>::take();
    (0..500).for_each(|value| stack.push(value));
    assert!((0..500).rev().all(|value| stack.pop() == value));
}

#[test]
fn a_repeated_sequence_allocates_nothing_whatever_the_order_of_drops() {
    let sequence = || {
        let loans = [10, 10_000, 500].map(|len| {
            let mut scratch = Scratch::<f64>::take();
            scratch.reserve(len);
            scratch
        });
        let [first, second, third] = loans;
        drop((second, first, third));
    };
    assert!(allocations_in(sequence) > 0);
    assert_eq!(allocations_in(sequence), 0);
}

#[test]
fn scratch_returns_to_the_pool_on_unwinding() {
    let underflow = std::panic::catch_unwind(|| {
        let mut scratch = Scratch::<f64>::take();
        scratch.reserve(1000);
        scratch.clear();
        scratch.pop()
    });
    assert!(underflow.is_err());
    assert_eq!(allocations_in(|| Scratch::<f64>::take().reserve(1000)), 0);
}

#[test]
fn scratch_works_during_thread_teardown() {
    struct UsesScratch;
    impl Drop for UsesScratch {
        fn drop(&mut self) {
            Scratch::<f64>::take().push(1.0);
        }
    }
    thread_local!(static BEFORE: UsesScratch = const { UsesScratch });
    thread_local!(static AFTER: UsesScratch = const { UsesScratch });
    let thread = std::thread::spawn(|| {
        BEFORE.with(|_| Scratch::<f64>::take().push(1.0));
        AFTER.with(|_| ());
    });
    thread.join().unwrap();
}
