//! The share of the random programs that every build runs.

use rolldiff_random::{Campaign, LEVELS, Profile, Workshop};
use std::io::Write;
use std::ops::Range;

fn check(profile: Option<Profile>, seeds: Range<u64>) {
    let mut campaign = Campaign { workshop: profile.map(Workshop::new), ..Campaign::default() };
    let first = campaign.faults(seeds.clone()).next();
    if let Some((seed, fault)) = first {
        panic!(
            "seed {seed}: {}\n{}\n{}",
            fault.kind,
            fault.details,
            campaign.program(seed).listing()
        );
    }
    let compared = campaign.tally.0["nonzero entries known to 1% or better"];
    assert!(compared > 50 * seeds.count(), "only {compared} entries were compared");
    for level in LEVELS.iter().filter(|_| profile.is_some()) {
        if !campaign.tally.0.contains_key(&format!("calls on {level} lanes")) {
            // The test harness would hide what `eprintln!` prints in a test that passes.
            _ = writeln!(std::io::stderr(), "SKIPPED: no random program ran on {level} lanes");
        }
    }
}

#[test]
fn through_the_interpreter() {
    check(None, 0..150);
}

#[test]
fn through_rustc_in_debug() {
    check(Some(Profile::Debug), 0..12);
}

#[test]
fn through_rustc_in_release() {
    check(Some(Profile::Release), 12..15);
}
