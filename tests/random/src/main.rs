//! Runs a range of seeds, or shrinks or shows the programs of some.

use rolldiff_random::{Campaign, Profile, Workshop};
use std::process::ExitCode;

const USAGE: &str =
    "usage: tests/random/run (interpreter | debug | release) (FIRST..END | shrink SEED.. | show SEED..)";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Some(0) => ExitCode::SUCCESS,
        Some(_) => ExitCode::FAILURE,
        None => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}

/// Gives the number of faults.
fn run(arguments: &[&str]) -> Option<usize> {
    let [route, task, seeds @ ..] = arguments else { return None };
    let seeds: Vec<u64> = seeds.iter().map(|seed| seed.parse().ok()).collect::<Option<_>>()?;
    let workshop = match *route {
        "interpreter" => None,
        "debug" => Some(Workshop::new(Profile::Debug)),
        "release" => Some(Workshop::new(Profile::Release)),
        _ => return None,
    };
    let (mut campaign, mut faults) = (Campaign { workshop, ..Campaign::default() }, 0);
    match *task {
        "show" => seeds.iter().for_each(|&seed| println!("{}", campaign.program(seed).listing())),
        "shrink" => {
            for (program, fault) in seeds.iter().filter_map(|&seed| campaign.shrunk(seed)) {
                println!("seed {}: {}\n{}\n{}", program.seed, fault.kind, fault.details, program.listing());
                faults += 1;
            }
        }
        range => {
            let (first, end) = range.split_once("..")?;
            campaign.run(first.parse().ok()?..end.parse().ok()?, |seed, fault| {
                let details: String = fault.details.lines().next().unwrap_or_default().chars().take(200).collect();
                println!("seed {seed}: {}: {details}", fault.kind);
                faults += 1;
            });
            campaign.tally.0.iter().for_each(|(what, count)| println!("{count:>12} {what}"));
            println!("{faults:>12} faults");
        }
    }
    Some(faults)
}
