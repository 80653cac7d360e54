// Runs the programs that use rayon on 1, 2 and 7 threads.

static POOLS: std::sync::LazyLock<[rayon::ThreadPool; 3]> = std::sync::LazyLock::new(|| {
    let builder = || rayon::ThreadPoolBuilder::new().start_handler(|_| rolldiff::__private::force_fine_parts());
    [1, 2, 7].map(|threads| builder().num_threads(threads).build().unwrap())
});

/// A derivative must give the same bits on each pool.
fn on_each_pool<F: Real>(program: Program<F>, rank: usize, call: &mut Call<F>) -> Option<Vec<F>> {
    let run = |pool: &rayon::ThreadPool, call: &mut Call<F>| {
        let values = pool.install(|| {
            force_level(Some(call.level));
            program(rank, call)
        });
        (format!("{values:?} {:?} {:?} {:?}", call.y, call.dense, call.sparse), values)
    };
    let [one, two, seven] = &*POOLS;
    let mut copies = [call.clone(), call.clone()];
    let (bits, values) = run(seven, call);
    for (pool, copy) in [one, two].into_iter().zip(&mut copies).filter(|_| rank > 1) {
        if run(pool, copy).0 != bits {
            fail("the bits depend on the number of threads");
        }
    }
    values
}
